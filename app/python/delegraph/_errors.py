"""Errors by kind. Each has the message that the command line would print."""


class Error(Exception):
    """Any failure of Delegraph's."""


class InputError(Error):
    """A model, a sample or a recipe cannot be used."""


class UsageError(Error):
    """An unknown target, option or pass, or a quantized export with no samples."""


class VendorError(Error):
    """A vendor's tool has failed."""


class NotRight(Error):
    """Nothing was exported, since the program has lost the model's results."""


class InternalError(Error):
    """A bug in Delegraph, and no fault of the model or the recipe."""
