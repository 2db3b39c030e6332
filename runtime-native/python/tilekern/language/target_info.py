"""Questions about the target, for kernels and for the host."""

from tilekern.language.names import mirror

__getattr__, __dir__ = mirror(__name__)
