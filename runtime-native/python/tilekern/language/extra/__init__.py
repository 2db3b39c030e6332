"""What depends on the vendor."""

from tilekern.language.names import mirror

__getattr__, __dir__ = mirror(__name__)
