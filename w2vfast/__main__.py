"""`python -m w2vfast`."""

from w2vfast.cli.main import main

main()
