"""Errors of loading and running a kernel."""

from __future__ import annotations

from tilekern.errors import TritonError


class _ErrorWithMessage(TritonError):
    def __init__(self, error_message: str | None = None) -> None:
        super().__init__(error_message or "")
        self.error_message = error_message


class InterpreterError(_ErrorWithMessage):
    pass


class KernelFault(InterpreterError, RuntimeError):
    """A kernel misbehaved while it ran: a bad access, a failed assertion, a deadlock."""


class DeviceError(TritonError, RuntimeError):
    """There is no such device or tool, or it refuses to work."""


class PTXASError(_ErrorWithMessage):
    """The assembler refused a kernel's inline assembly."""


class AutotunerError(_ErrorWithMessage):
    pass


class OutOfResources(TritonError):
    """The kernel does not fit the device. The figures are None where only `message` gives them."""

    def __init__(self, required: int | None, limit: int | None, name: str, message: str = "") -> None:
        super().__init__(required, limit, name, message)
        self.required = required
        self.limit = limit
        self.name = name
        self.message = message

    def __str__(self) -> str:
        detail = self.message or f"the kernel needs {self.required}, and the device has {self.limit}"
        return f"out of resource: {self.name}\n{detail}"
