"""All that depends on the operating system: files, locks, threads, signals, the terminal and resource limits."""
