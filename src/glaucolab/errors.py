"""Errors that users can act on."""


class UserError(ValueError):
    """Names the thing, the cause and the way out. The command line shows it with no traceback."""
