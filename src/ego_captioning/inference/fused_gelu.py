"""Fuses a ViT's first feed-forward layer with its GELU, which is slow on its own on a CPU."""

import torch
from torch import Tensor, nn

_APPROXIMATIONS = {"GELUTanh": "tanh", "GELUActivation": "none"}


class _LinearGelu(nn.Module):
    """Keeps the layer's parameters under their names, so the model still saves and trains."""

    def __init__(self, linear: nn.Linear, approximation: str) -> None:
        super().__init__()
        self.weight, self.bias, self.approximation = linear.weight, linear.bias, approximation

    def forward(self, states: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not states.is_cpu or states.dtype != torch.bfloat16:
            states = nn.functional.linear(states, self.weight, self.bias)
            return nn.functional.gelu(states, approximate=self.approximation)
        # oneDNN's kernel, which `torch.compile` would choose too, after a minute of compiling.
        return torch.ops.mkldnn._linear_pointwise(
            states, self.weight, self.bias, "gelu", [], self.approximation
        )


def fuse_gelu(model: nn.Module) -> None:
    """In place, for the feed-forward blocks of transformers' SigLIP, ViT and DINOv2."""
    if not (torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        return  # bfloat16 is emulated here, and the fused kernel does not exist
    for block in list(model.modules()):
        if type(block).__name__ not in ("SiglipMLP", "ViTMLP", "Dinov2MLP"):
            continue
        for name, child in list(block.named_children()):
            if (approximation := _APPROXIMATIONS.get(type(child).__name__)) and isinstance(
                block.fc1, nn.Linear
            ):
                block.fc1 = _LinearGelu(block.fc1, approximation)
                setattr(block, name, nn.Identity())
