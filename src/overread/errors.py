"""The error that users see."""


class InputError(ValueError):
    """Input or usage that Overread cannot accept.

    The message names the file and row where there is one, the value found and the remedy.
    The command prints it without a traceback and exits with status 2.
    """
