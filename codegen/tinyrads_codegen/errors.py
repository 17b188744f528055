"""The exception that users are meant to see."""


class TinyradsError(Exception):
    """A problem that the user can put right. The message names its place and the remedy."""

    exit_code = 1
