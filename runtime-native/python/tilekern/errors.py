"""The base of the package's errors, and the warning that carries a remark."""


class TritonError(Exception):
    pass


class InternalError(TritonError):
    """A bug in Tilekern."""


class Remark(UserWarning):
    """The kernel compiled, but with something that its author should know."""
