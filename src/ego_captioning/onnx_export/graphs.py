"""A captioner as ONNX graphs for one photo: the encoder, the decoder and any verifier."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim

from ego_captioning.inference.onnx_tracing import trace_to_onnx
from ego_captioning.models.caption_evidence import CAPTION_INPUTS, WORD_INPUTS, Evidence
from ego_captioning.models.layers import DecodingStep, Trace, map_tensors
from ego_captioning.models.modeling_captioner import CaptionerBase


def _tensors(memories: Any) -> list[Tensor]:
    """Each once, in a fixed order."""
    found: dict[int, Tensor] = {}
    map_tensors(lambda tensor: found.setdefault(id(tensor), tensor), memories)
    return list(found.values())


class _Encoder(nn.Module):
    def __init__(self, model: CaptionerBase, verifies: bool) -> None:
        super().__init__()
        self.model, self.verifies = model, verifies

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        encoded = self.model.encode(inputs[0], context_pixel_values=inputs[1] if inputs[1:] else None)
        cosines = [encoded["bank_cosines"]] if self.verifies else []
        return [*_tensors(encoded.memories), *cosines]


class _Decoder(nn.Module):
    """It has no cache: captions are short, and one graph then serves the search and the verifier."""

    def __init__(self, model: CaptionerBase, memories: Any) -> None:
        super().__init__()
        self.model = model
        self.places = {id(tensor): place for place, tensor in enumerate(_tensors(memories), 1)}
        self.rebuilt = lambda inputs: map_tensors(lambda x: inputs[self.places[id(x)]], memories)

    def forward(self, inputs: list[Tensor]) -> Tensor:
        step = DecodingStep.following(None, inputs[0], None, Trace())
        return self.model.decode(inputs[0], self.rebuilt(inputs), step).log_softmax(-1)


class _Verifier(nn.Module):
    def __init__(self, verifier: nn.Module) -> None:
        super().__init__()
        self.verifier = verifier

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.verifier(Evidence(*inputs))


@torch.no_grad()
def write_graphs(
    model: CaptionerBase,
    pixels: dict[str, Tensor],
    folder: Path,
    *,
    any_shape: bool,
    longest: int,
    verifies: bool,
) -> None:
    """`pixels` are one photo's. With `any_shape`, others may have another height and width."""
    context = pixels.get("context_pixel_values")
    memories = model.encode(pixels["pixel_values"], context_pixel_values=context).memories
    named = {f"memory_{place}": tensor.contiguous() for place, tensor in enumerate(_tensors(memories))}
    sides = {"pixel_values": (2, 3)} if any_shape else {}
    outputs = [*named, *["cosines"] * verifies]
    _write(_Encoder(model, verifies), pixels, sides, outputs, folder / "encoder.onnx")

    ids = torch.tensor([[model.config.decoder_start_token_id] * longest])
    lengths = {name: range(1, x.ndim) for name, x in named.items()} if any_shape else {}
    inputs, path = {"ids": ids} | named, folder / "decoder.onnx"
    _write(_Decoder(model, memories), inputs, lengths | {"ids": [1]}, ["log_probabilities"], path)

    if verifies:
        evidence = Evidence(
            torch.zeros(7, 5).long(), torch.zeros(7, 5, WORD_INPUTS), torch.zeros(7, CAPTION_INPUTS)
        )
        counts = Evidence([0, 1], [0, 1], [0])._asdict()
        _write(_Verifier(model.verifier), evidence._asdict(), counts, ["verdicts"], folder / "verifier.onnx")


def _write(
    graph: nn.Module,
    inputs: dict[str, Tensor],
    free_axes: Mapping[str, Sequence[int]],
    outputs: list[str],
    path: Path,
) -> None:
    shapes = [dict.fromkeys(free_axes.get(name, ()), Dim.AUTO) for name in inputs]
    names = {"input_names": list(inputs), "output_names": outputs}
    trace_to_onnx(graph.eval(), list(inputs.values()), shapes, **names).save(path)
