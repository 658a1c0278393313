"""Image backbones from timm or transformers, chosen by name, behind one interface."""

import inspect
import math
from contextlib import suppress
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import MODEL_MAPPING, AutoConfig

from .pinned_backbones import pinned_revision
from .probe_attention import speed_up_pooling

# The papers' backbones, as the authors set them up. With these, building one needs no download.
_PAPER_OPTIONS: dict[str, dict[str, Any]] = {
    "resnet101.tv_in1k": {"output_stride": 16},
    "resnet50.tv_in1k": {"output_stride": 16},
    "google/vit-base-patch16-224": {"model_type": "vit"},
}

REGIONS = "regions"  # the backbone of a model that is given precomputed features

_CPU_PIXELS_AT_ONCE = 4 * 224 * 224


class BackboneOutput(NamedTuple):
    grid: Tensor  # (photos, rows, columns, width)
    class_tokens: Tensor  # (photos, 0 or more, width)
    pooled: Tensor  # (photos, width)


def describe_backbone(name: str, options: dict[str, Any] | None) -> dict[str, Any]:
    """Complete `options` so that they build the backbone with no network.

    For timm they are arguments of `create_model`; for transformers, the fields of its config.
    """
    options = {**_PAPER_OPTIONS.get(name.removeprefix("timm/"), {}), **(options or {})}
    if "model_type" in options or "/" not in name or name.startswith("timm/"):
        return options
    config = AutoConfig.from_pretrained(name, revision=pinned_revision(name))
    fields = getattr(config, "vision_config", config).to_diff_dict()
    unrelated = {"architectures", "dtype", "id2label", "label2id", "transformers_version"}
    return {key: value for key, value in fields.items() if key not in unrelated} | options


def pool_grid(grid: Tensor, size: int | None) -> Tensor:
    if size is None or grid.shape[1:3] == (size, size):
        return grid
    if grid.is_mps and (grid.shape[1] % size or grid.shape[2] % size):  # Apple's GPUs pool even windows only
        return pool_grid(grid.cpu(), size).to(grid.device)
    return F.adaptive_avg_pool2d(grid.permute(0, 3, 1, 2), size).permute(0, 2, 3, 1)


class _Precomputed(nn.Module):
    """Stands in for a timm model. Its "pixels" are features already: (photos, width, rows, columns)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.num_features = width

    def forward_features(self, features: Tensor) -> Tensor:
        if features.shape[1] != self.num_features:
            raise ValueError(f"this model reads features {self.num_features} wide, not {features.shape[1]}")
        return features

    def forward_head(self, features: Tensor, pre_logits: bool) -> Tensor:
        return features.mean((2, 3))

    def set_grad_checkpointing(self, enable: bool) -> None:
        """There is nothing to recompute."""


class Backbone(nn.Module):
    """Pixels to a grid of features. It may hold another dtype than its caller, whose dtype it returns."""

    def __init__(self, name: str, options: dict[str, Any], model: Any = None) -> None:
        """`model` is the network that `options` describe, if the caller has it already."""
        super().__init__()
        self.name, self.options = name, options
        self.from_timm = "model_type" not in options
        self.model = self._build(pretrained=False) if model is None else model
        speed_up_pooling(self.model)
        if self.from_timm:
            self.width: int = self.model.num_features
            if not any(parameter.is_meta for parameter in self.model.parameters()):
                for module in self.model.modules():
                    module._is_hf_initialized = True  # keep timm's own initialisation
        else:
            config = self.model.config
            self.width = getattr(config, "hidden_size", None) or config.hidden_sizes[-1]
            self._usual_attention = config._attn_implementation
        self._fused = [name for name, x in self.model.named_modules() if getattr(x, "fused_attn", False)]
        self._checkpoints = False

    def _build(self, pretrained: bool) -> Any:
        if self.name == REGIONS:
            return _Precomputed(**self.options)
        if self.from_timm:
            import timm  # slow to import, and the starters do without

            name = self.name.removeprefix("timm/")
            if not timm.is_model(name):
                raise ValueError(f"backbone {self.name!r} is neither a timm model nor a Hub name with a '/'")
            return timm.create_model(name, pretrained=pretrained, num_classes=0, **self.options)
        config = AutoConfig.for_model(**self.options)
        model_class = MODEL_MAPPING[type(config)]
        # The pooler of a ViT classifier was never trained.
        has_pooler = "add_pooling_layer" in inspect.signature(model_class.__init__).parameters
        arguments = {"add_pooling_layer": False} if has_pooler else {}
        if not pretrained:
            return model_class(config, **arguments)
        model, report = model_class.from_pretrained(
            self.name,
            revision=pinned_revision(self.name),
            config=config,
            use_safetensors=True,
            output_loading_info=True,
            **arguments,
        )
        if report["missing_keys"]:
            raise ValueError(f"backbone {self.name!r} has no weights for {sorted(report['missing_keys'])[0]}")
        return model

    def load_pretrained(self) -> None:
        self.model.load_state_dict(self._build(pretrained=True).state_dict())

    def use_eager_attention(self, eager: bool) -> None:
        if not self.from_timm:
            self.model.set_attn_implementation("eager" if eager else self._usual_attention)
        for name in self._fused:
            self.model.get_submodule(name).fused_attn = not eager

    @property
    def gradient_checkpointing(self) -> bool:
        """transformers sets this on each module that has it, and so reaches its own backbones' layers."""
        return self._checkpoints

    @gradient_checkpointing.setter
    def gradient_checkpointing(self, enable: bool) -> None:
        self._checkpoints = enable
        if self.from_timm:
            with suppress(AssertionError):  # how a timm model says that it cannot
                self.model.set_grad_checkpointing(enable)

    @property
    def is_frozen(self) -> bool:
        return not any(parameter.requires_grad for parameter in self.parameters())

    def train(self, mode: bool = True) -> Self:
        """A frozen backbone stays deterministic, and batch norm always keeps its stored statistics."""
        super().train(mode and not self.is_frozen)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, pixel_values: Tensor) -> BackboneOutput:
        if not pixel_values.is_cpu or self.training or torch.compiler.is_exporting():
            return self._run(pixel_values)
        # A CPU is fastest while the activations fit its cache.
        photos_at_once = max(1, _CPU_PIXELS_AT_ONCE // pixel_values[0, 0].numel())
        outputs = map(self._run, pixel_values.split(photos_at_once))
        return BackboneOutput(*map(torch.cat, zip(*outputs, strict=True)))

    def _run(self, pixel_values: Tensor) -> BackboneOutput:
        pixels = pixel_values.to(next(self.parameters(), pixel_values).dtype)
        if self.from_timm:
            if pixels.dtype != torch.float32:  # half-precision convolutions are faster this way round
                pixels = pixels.contiguous(memory_format=torch.channels_last)
            states = self.model.forward_features(pixels)
            pooled = self.model.forward_head(states, pre_logits=True)
        else:
            output = self.model(pixel_values=pixels)
            states, pooled = output.last_hidden_state, getattr(output, "pooler_output", None)

        if states.ndim == 3:
            side = math.isqrt(states.shape[1])
            if pixels.shape[-1] != pixels.shape[-2]:
                raise ValueError(f"backbone {self.name!r} takes square photos: set keep_aspect_ratio=False")
            class_tokens, grid = states[:, : -side * side], states[:, -side * side :]
            grid = grid.unflatten(1, (side, side))
        else:
            channels_last = getattr(self.model, "output_fmt", "NCHW") == "NHWC"
            grid = states if channels_last else states.permute(0, 2, 3, 1)
            class_tokens = grid[:, 0, :0]
        if pooled is None or pooled[0].numel() != self.width:
            pooled = class_tokens[:, 0] if class_tokens.shape[1] else grid.mean((1, 2))
        return BackboneOutput(
            *(part.to(pixel_values.dtype) for part in (grid, class_tokens, pooled.flatten(1)))
        )


def is_unpadded(mask: Tensor) -> bool:
    """An exported graph cannot branch on that, so it refuses padding when it runs."""
    if not torch.compiler.is_exporting():
        return bool(mask.all())
    torch._assert_async(mask.all(), "an exported model takes photos of one shape, with no padding")
    return True


def photo_shapes(mask: Tensor) -> list[tuple[int, int]]:
    """Each photo's (height, width), from a mask that is true at the top left, where the photo is."""
    if torch.compiler.is_exporting() and is_unpadded(mask):
        return [(mask.shape[1], mask.shape[2])] * len(mask)
    heights, widths = mask[:, :, 0].sum(1).tolist(), mask[:, 0].sum(1).tolist()
    return list(zip(heights, widths, strict=True))


def stack_grids(grids: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Pad (rows, columns, width) grids below and to the right. The mask is true on real cells."""
    rows, columns = (max(grid.shape[axis] for grid in grids) for axis in (0, 1))
    mask = torch.zeros(len(grids), rows, columns, dtype=torch.bool, device=grids[0].device)
    padded = []
    for index, grid in enumerate(grids):
        mask[index, : grid.shape[0], : grid.shape[1]] = True
        extra = (0, 0, 0, columns - grid.shape[1], 0, rows - grid.shape[0])
        padded.append(F.pad(grid, extra) if any(extra) else grid)
    return torch.stack(padded), mask
