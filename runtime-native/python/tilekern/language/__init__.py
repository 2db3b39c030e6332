"""The kernel language. Its types are Python objects here; the compiler supplies every other name."""

from tilekern.language import core
from tilekern.language.names import mirror

globals().update({name: getattr(core, name) for name in core.PUBLIC})
__getattr__, __dir__ = mirror(__name__)
