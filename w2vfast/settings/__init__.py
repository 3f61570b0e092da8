"""Each option, declared once for the command line and Python, and the layers that decide its value."""
