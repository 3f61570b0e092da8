"""The program's entry. It imports nothing until it can answer Ctrl-C."""


def main() -> None:
    try:
        from w2vfast.cli.commands import run_and_exit

        run_and_exit()
    except KeyboardInterrupt:
        import sys

        from w2vfast.system.signals import die_of_interrupt

        print("Stopped by SIGINT.", file=sys.stderr, flush=True)
        die_of_interrupt()
        sys.exit(130)
