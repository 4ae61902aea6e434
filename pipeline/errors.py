"""Errors meant for the user. The command line prints them as one line, with no traceback."""


class PagemillError(Exception):
    """The work could not be finished. The message names what, why and what to do next."""

    exit_status = 1


class WrongCall(PagemillError):
    """The call itself is wrong: an option, a name or a query."""

    exit_status = 2


class StorageError(PagemillError):
    """A disk or a store failed, or refused. Never the fault of a document."""
