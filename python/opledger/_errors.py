"""The library's failures, as exceptions."""


class Error(Exception):
    """Any failure of opledger's. The message names the file, the place and the remedy."""


class InputError(Error):
    """A file could not be read or written, or cannot answer the question."""


class UsageError(Error, ValueError):
    """An argument is wrong."""
