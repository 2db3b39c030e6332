"""Lets `torch.export` trace a module while the CPU stands in for the GPU."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._subclasses.meta_utils import MetaTensorDescriber


@contextlib.contextmanager
def _fakes_on_their_devices(device_of: Callable[[Any], Any]) -> Iterator[None]:
    describe = MetaTensorDescriber.describe_tensor

    def describe_placed(describer: Any, tensor: Any, **options: Any) -> Any:
        description = describe(describer, tensor, **options)
        with torch._C.DisableTorchFunction():
            device = description.device if hasattr(tensor, "fake_mode") else device_of(tensor)
        if device.type != "cuda":
            return description
        # Autograd would ask for the GPU's stream, which ends the process. What is exported has gradients anyway.
        return dataclasses.replace(description, device=device, requires_grad=False, is_leaf=True, grad=None)

    with mock.patch.object(MetaTensorDescriber, "describe_tensor", describe_placed):
        yield


@contextlib.contextmanager
def _with_dynamo(stand_in: type) -> Iterator[None]:
    """Dynamo is otherwise switched off, and would trace the stand-in's mode as part of the program."""
    modes = torch.overrides._get_current_function_mode_stack()
    others = [mode for mode in modes if not isinstance(mode, stand_in)]

    def set_modes(wanted: list[Any]) -> None:
        while torch._C._len_torch_function_stack() > 0:
            torch._C._pop_torch_function_stack()
        for mode in wanted:
            torch._C._push_on_torch_function_stack(mode)

    def under_stand_in(owner: Any) -> Any:
        """The operations of the graph still need it, to work on fake tensors where there is no GPU."""
        run_node = owner.run_node

        def run(*args: Any) -> Any:
            with stand_in():
                return run_node(*args)

        return mock.patch.object(owner, "run_node", run)

    dynamo = importlib.import_module("torch._dynamo.utils")
    switched_on = mock.patch.dict(os.environ, TORCHDYNAMO_DISABLE="0")
    with switched_on, under_stand_in(dynamo), under_stand_in(torch.fx.Interpreter):
        set_modes(others)
        try:
            yield
        finally:
            set_modes(modes)


def install(stand_in: type, device_of: Callable[[Any], Any]) -> None:
    original = torch.export.export

    @functools.wraps(original)
    def export(*args: Any, **options: Any) -> Any:
        tracer = _with_dynamo(stand_in) if options.get("strict") else contextlib.nullcontext()
        with _fakes_on_their_devices(device_of), tracer:
            return original(*args, **options)

    torch.export.export = export
