"""What can go wrong between host and board."""

from tinyrads_codegen.errors import TinyradsError


class BoardError(TinyradsError):
    """A board cannot be reached, or will not do what was asked."""

    exit_code = 3


class Foreign(BoardError):
    """The port opens, but not to a firmware that we can speak to."""


class NoAnswer(Foreign):
    """The port is open, but no whole reply came through it."""
