"""The errors that users can put right. The command line prints them without a traceback."""


class InputError(ValueError):
    """A file, name or setting cannot be used. The message names it and the cause."""


class UsageError(InputError):
    """The arguments make no sense together: exit status 2 on the command line."""
