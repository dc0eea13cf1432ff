"""Lets `python -m overread` run the command."""

from overread.cli.app import main

if __name__ == "__main__":
    main()
