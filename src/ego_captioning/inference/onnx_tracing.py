"""Traces a torch module to an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass


def trace_to_onnx(module: torch.nn.Module, example: Any, free_axes: Any, **options: Any) -> Any:
    """`free_axes` is torch's `dynamic_shapes` for the one argument, and `options` are for its exporter.

    An axis that the module cannot leave free keeps the size that it has in `example`.
    """
    with _quiet_exporter():
        traced = torch.export.export(module, (example,), dynamic_shapes=(free_axes,))
        program = torch.onnx.export(traced, verbose=False, **options)
    assert program is not None  # only the legacy exporter returns nothing
    for shape in filter(None, (value.shape for value in program.model.graph.inputs)):
        for axis, size in enumerate(map(str, shape)):
            if size.isdigit():  # the exporter may write it as a name, which a runtime takes for a free axis
                shape[axis] = int(size)
    ClearMetadataAndDocStringPass()(program.model)  # the stack traces name this machine's folders
    return program


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It reports much about its own insides."""
    levels = {x: x.level for x in map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir"))}
    try:
        for library in levels:
            library.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for library, level in levels.items():
            library.setLevel(level)
