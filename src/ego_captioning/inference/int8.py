"""Runs a backbone's linear layers and convolutions in 8-bit integers, on an x86 CPU.

Each token (in a convolution, each photo) gets a scale of its own. One scale for a whole batch, as in
PyTorch's dynamic quantisation, lets a few huge values flatten the rest, and ties a photo to its neighbours.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# These only ever call their layers. Other blocks may read a layer's weights, which are gone.
_TRANSFORMER_BLOCKS = ("SiglipEncoderLayer", "ViTLayer", "Dinov2Layer", "SwinTransformerBlock")
_TINY = 1e-12
_ROWS_AT_ONCE = 64  # copies of whole layers leave holes in the heap, up to 200 MB of them


class Int8Layer(nn.Module):
    """For inference only: float32 in and out. It saves as an ordinary layer, with rounded weights."""

    def __init__(self, layer: nn.Linear | nn.Conv2d) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self.bias = None if layer.bias is None else layer.bias.detach().float().clone()
        self.weight_steps = torch.empty(len(weight))
        self.no_offsets = torch.zeros(len(weight), dtype=torch.long)
        levels = torch.empty(weight.shape, dtype=torch.int8)
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            self.weight_steps[rows] = _reach(weight[rows]).clamp(min=_TINY) / 127
            levels.flatten(1)[rows] = (weight[rows].flatten(1) / self.weight_steps[rows, None]).round_()
        self.pack(levels)

    def pack(self, levels: Tensor) -> None:
        raise NotImplementedError

    def unpack(self) -> Tensor:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"packed": self.unpack().contiguous()}  # oneDNN's cannot be copied

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.pack(state["packed"])

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        levels = self.unpack().contiguous()
        destination[f"{prefix}weight"] = (levels.flatten(1) * self.weight_steps[:, None]).view_as(levels)
        if self.bias is not None:
            destination[f"{prefix}bias"] = self.bias


class Int8Linear(Int8Layer):
    def pack(self, levels: Tensor) -> None:
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        bias = torch.zeros(len(levels)) if self.bias is None else self.bias
        row_sums = torch.cat([rows.sum(1) for rows in levels.split(_ROWS_AT_ONCE)])
        self.bias_and_row_sums = torch.stack([bias, row_sums * self.weight_steps])

    def unpack(self) -> Tensor:
        return self.packed.to_dense().T

    def forward(self, states: Tensor) -> Tensor:
        tokens = states.reshape(-1, states.shape[-1])
        least = tokens.amin(1, keepdim=True).clamp_(max=0)
        steps = (tokens.amax(1, keepdim=True).clamp_(min=_TINY) - least) / 254
        zeros = (-least / steps).ceil_()  # a whole level, so that the many zeros after a GELU stay exact
        levels = _rounded_down((tokens * steps.reciprocal()).add_(zeros + 0.5))
        weights = (self.packed, self.weight_steps, self.no_offsets)
        products = torch.ops.onednn.qlinear_pointwise(levels, 1.0, 0, *weights, None, *_plain_output())
        shares = torch.cat([torch.ones_like(zeros), -zeros * steps], dim=1)
        return products.mul_(steps).addmm_(shares, self.bias_and_row_sums).unflatten(0, states.shape[:-1])


class Int8ConvAfterRelu(Int8Layer):
    """Its input is never negative."""

    def __init__(self, layer: nn.Conv2d) -> None:
        self.geometry = (layer.stride, layer.padding, layer.dilation, layer.groups)
        super().__init__(layer)

    def pack(self, levels: Tensor, shape: tuple[int, ...] | None = None) -> None:
        self.packed = torch.ops.onednn.qconv_prepack(levels, self.weight_steps, 1.0, 0, *self.geometry, shape)
        self.packed_for = shape

    def unpack(self) -> Tensor:
        return self.packed.to_dense()

    def forward(self, states: Tensor) -> Tensor:
        if self.packed_for is None:
            # With AVX-512, weights packed for no shape are laid out anew in each call: slower than float32.
            self.pack(self.unpack().contiguous(), (1, *states.shape[1:]))
        weights, outputs = (self.packed, self.weight_steps, self.no_offsets, self.bias), []
        for photo in states.contiguous(memory_format=torch.channels_last).split(1):
            step = max(float(photo.amax()), _TINY) / 255
            levels = _rounded_down(torch.add(photo.new_tensor(0.5), photo, alpha=1 / step))
            outputs.append(
                torch.ops.onednn.qconv_pointwise(levels, step, 0, *weights, *self.geometry, *_plain_output())
            )
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _reach(weight: Tensor) -> Tensor:
    """Each output's largest weight, or sum of the weights of two neighbouring inputs.

    Without VNNI, a CPU adds neighbouring products in 16 bits. That cannot overflow if their sum fits a byte.
    """
    weights = weight.movedim(1, -1).flatten(1)
    pairs = F.pad(weights, (0, weights.shape[1] % 2)).unflatten(1, (-1, 2)).sum(-1)
    return torch.maximum(weights.abs().amax(1), pairs.abs().amax(1))


def _plain_output() -> tuple[Any, ...]:
    """oneDNN's last arguments: unscaled float32, and no activation."""
    return 1.0, 0, torch.float32, "none", [], ""


def _rounded_down(levels: Tensor) -> Tensor:
    return levels.to(torch.int16).to(torch.uint8)  # twice as fast as the direct cast


def quantise(backbone: nn.Module) -> None:
    """In place. Blocks of other kinds stay as they are."""
    blocks = [module for module in backbone.modules() if next(module.children(), None) is not None]
    # Rounding SigLIP's first block costs as much as rounding the other eleven.
    first = next((block for block in blocks if type(block).__name__ == "SiglipEncoderLayer"), None)
    for block in blocks:
        if block is first:
            continue
        if type(block).__name__ in _TRANSFORMER_BLOCKS:
            quantise_transformer_block(block)
        elif type(block).__module__ == "timm.models.resnet" and type(block).__name__ != "ResNet":
            _quantise_resnet_block(block)


def quantise_transformer_block(block: nn.Module) -> None:
    for name, layer in list(block.named_modules()):
        if type(layer) is nn.Linear:
            block.set_submodule(name, Int8Linear(layer))
        elif type(layer).__name__ == "GELUTanh":  # the exact one is faster, and int8 cannot tell them apart
            block.set_submodule(name, nn.GELU())
        elif hasattr(layer, "fused_attn"):  # timm leaves it off in Swin, where it saves a CPU a tenth
            vars(layer)["fused_attn"] = True


def _quantise_resnet_block(block: Any) -> None:
    if type(block.act1) is nn.ReLU and block.se is None:
        for name, layer in list(block.named_modules()):
            if type(layer) is nn.Conv2d and layer.groups == 1:
                block.set_submodule(name, Int8ConvAfterRelu(layer))
