"""Converts a backbone to an int8 ONNX graph once, and keeps that in the user's cache."""

import hashlib
import json
import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from filelock import FileLock
from torch.nn import functional as F

from ego_captioning.files import atomic_file, cache_folder, remove_partials
from ego_captioning.inference.onnx_sessions import start_session, sums_saturate
from ego_captioning.models.backbone import Backbone, BackboneOutput

logger = logging.getLogger(__name__)

_FORMAT = "v4"
_LEAST_COSINE = 0.98  # with float32's features; rounding costs far less, and a wrong graph far more
_UNRELATED_SETTINGS = ("_name_or_path", "architectures", "dtype", "transformers_version")


def int8_session(backbone: Backbone, side: int, any_shape: bool) -> Any:
    """For one photo of `side` pixels square or, with `any_shape`, of any size that the backbone takes."""
    folder, key = cache_folder() / "backbones", _key(backbone, side, any_shape)
    if path := _stored(folder, key):
        return start_session(path)
    with ExitStack() as lock:
        with suppress(OSError):  # saving will fail too, and say so
            folder.mkdir(parents=True, exist_ok=True)
            lock.enter_context(FileLock(folder / ".lock"))
            remove_partials(folder)
        if path := _stored(folder, key):
            return start_session(path)
        logger.info("Converting %s for this CPU, once. It can take a minute or two.", backbone.name)
        photo = _made_up_photo(side)
        graph = _convert(backbone, photo, any_shape)
        session = start_session(graph)
        _compare(session, backbone, photo)
        if any_shape:  # a graph can call its axes free, and yet fit only the shape that it was traced on
            _compare(session, backbone, photo[..., side // 3 :, 1:].contiguous())
        _store(folder, key, graph)
        return session


def _key(backbone: Backbone, side: int, any_shape: bool) -> str:
    if backbone.from_timm:
        settings = {"name": backbone.name, **backbone.options}
    else:
        settings = {k: v for k, v in backbone.model.config.to_dict().items() if k not in _UNRELATED_SETTINGS}
    described = [settings, side, any_shape, sums_saturate()]
    digest = xxhash.xxh3_128(json.dumps(described, sort_keys=True, default=str).encode())
    for tensor in backbone.state_dict().values():
        digest.update(tensor.contiguous().numpy())
    return f"{_FORMAT}-{digest.hexdigest()}"


def _stored(folder: Path, key: str) -> Path | None:
    """A file's name ends with its checksum."""
    with suppress(OSError):
        for path in folder.glob(f"{key}-*.onnx"):
            with path.open("rb") as graph:
                if path.stem == f"{key}-{hashlib.file_digest(graph, xxhash.xxh3_64).hexdigest()}":
                    return path
            logger.warning("%s is damaged, so it is made again", path)
            path.unlink()
    return None


def _store(folder: Path, key: str, graph: bytes) -> None:
    try:
        with atomic_file(folder / f"{key}-{xxhash.xxh3_64_hexdigest(graph)}.onnx") as partial:
            partial.write_bytes(graph)
    except OSError as error:
        logger.warning(
            "Cannot write to %s (%s), so each start converts again: set EGO_CAPTIONING_CACHE to move it",
            *(folder, error),
        )


def _made_up_photo(side: int) -> torch.Tensor:
    colours = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, (1, 3, 12, 12))).float()
    return F.interpolate(colours, side, mode="bilinear")


@torch.no_grad()
def _convert(backbone: Backbone, photo: torch.Tensor, any_shape: bool) -> bytes:
    import onnx_ir

    from ego_captioning.inference.int8_graph import quantise
    from ego_captioning.inference.onnx_tracing import trace_to_onnx

    free_axes = dict.fromkeys((2, 3) if any_shape else (), torch.export.Dim.AUTO)
    graph = trace_to_onnx(backbone, photo, free_axes, input_names=["pixels"], opset_version=20).model
    quantise(graph, sums_saturate=sums_saturate())
    return bytes(onnx_ir.to_proto(graph).SerializeToString())


@torch.no_grad()
def _compare(session: Any, backbone: Backbone, photo: torch.Tensor) -> None:
    ours = BackboneOutput(*map(torch.from_numpy, session.run(None, {"pixels": photo.numpy()})))
    exact = backbone(photo)
    for one, other in ((ours.grid, exact.grid), (ours.pooled, exact.pooled)):
        # The median, as a large SigLIP parks huge values in a few cells, and any rounding picks other cells.
        if not (cosine := float(F.cosine_similarity(one, other, dim=-1).median())) >= _LEAST_COSINE:
            raise ValueError(f"its features have a cosine of only {cosine:.3f} with float32's")
