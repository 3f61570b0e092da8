"""Each option, declared once for the command line and Python, and the one call that decides its value."""
