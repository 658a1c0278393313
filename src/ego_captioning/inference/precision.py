"""Choose the device, and the fastest number format that it computes natively."""

import re

import torch

from ego_captioning.errors import UsageError
from ego_captioning.inference.sharding import local_process_index

PRECISIONS = ("auto", "float32")


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or the GPU if there is one. Launched processes get a GPU each."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    try:
        device = torch.device((accelerator or "cpu") if name in (None, "auto") else name)
    except RuntimeError:
        raise UsageError(f"{name!r} is not a device: try cpu, cuda, cuda:1 or mps") from None
    if device.type == "cpu":
        return device
    if accelerator is None or device.type != accelerator.type:
        raise UsageError(f"this machine has no {device.type} device that PyTorch can use: try cpu")
    count = torch.accelerator.device_count()
    if device.index is None:
        return torch.device(device.type, local_process_index() % count)
    if device.index >= count:
        raise UsageError(f"there is no {device}: the last is {device.type}:{count - 1}")
    return device


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The number format for the heavy part of a model."""
    if precision not in PRECISIONS:
        raise UsageError(f"the precision must be {' or '.join(PRECISIONS)}, not {precision!r}")
    if precision == "float32":
        return torch.float32
    if device.type == "cpu":
        return torch.bfloat16 if cpu_has_bfloat16() else torch.float32
    # bfloat16 cannot overflow where float32 does not, so it is the safer half precision.
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def cast(model: torch.nn.Module, parts: list[torch.nn.Module], dtype: torch.dtype) -> None:
    """Cast parts of a model in place."""
    parts = [part for part in parts if next(part.parameters()).dtype != dtype]
    for part in parts:
        part.to(dtype)
    if not parts:
        return
    # A checkpoint is mapped into memory whole, and stays there while any tensor is a view of it.
    for parameter in model.parameters():
        if parameter.dtype != dtype:
            parameter.data = parameter.data.clone()
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            setattr(module, name, buffer.clone())


def autocast_encoder_layers(model: torch.nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    """Their products run in half precision, and their norms and sums stay in float32."""
    for name, module in model.named_modules():
        if re.search(r"visual_encoder\.layers\.\d+$", name) and "forward" not in vars(module):
            vars(module)["forward"] = torch.autocast(device.type, dtype)(module.forward)


def cpu_has_bfloat16() -> bool:
    """Without the instructions, PyTorch emulates bfloat16, several times slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and any(
        capabilities.get(name) for name in ("avx512_bf16", "amx_bf16")
    )
