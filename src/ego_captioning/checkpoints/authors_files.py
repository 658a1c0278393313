"""Reads the authors' checkpoint files into a model, strictly and without running their contents."""

import math
import pickle
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import PreTrainedModel

from ego_captioning.errors import InputError

Renames = Sequence[tuple[str, str]]


def read_state_dict(path: Path) -> dict[str, Tensor]:
    """The tensors of a bare state dict, or of one under "model", without DataParallel's prefix."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path}: not a checkpoint of plain tensors, and nothing else is unpickled"
        ) from error
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path}: not a PyTorch checkpoint, or not a whole one") from error
    state = content.get("model", content) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not state or not all(isinstance(x, Tensor) for x in state.values()):
        raise InputError(f"{path}: holds no state dict")
    return {str(key).removeprefix("module."): tensor for key, tensor in state.items()}


def fill_model(
    model: PreTrainedModel, state: dict[str, Tensor], renames: Renames, ignored: str, path: Path
) -> None:
    """
    Args:
        renames: Substitutions, applied in order, from each of our keys to theirs. Where several of ours
            lead to one of theirs, it is their concatenation, as with queries, keys and values.
        ignored: A pattern for keys that are constants of the architecture.
    """
    ours = model.state_dict()
    parts: dict[str, list[str]] = defaultdict(list)
    for key in ours:
        theirs = key
        for pattern, replacement in renames:
            theirs = re.sub(pattern, replacement, theirs)
        if not re.search(ignored, theirs):
            parts[theirs].append(key)

    misshapen = []
    for theirs in parts.keys() & state.keys():
        first = ours[parts[theirs][0]]
        expected, found = (len(first) * len(parts[theirs]), *first.shape[1:]), tuple(state[theirs].shape)
        # A 1 x 1 convolution of theirs is a linear layer of ours.
        if found[: len(expected)] != expected or math.prod(found) != math.prod(expected):
            misshapen.append(f"{theirs} is {found}, not {expected}")
    problems = {
        "missing": [key for key in parts if key not in state],
        "unexpected": [key for key in state if key not in parts and not re.search(ignored, key)],
        "misshapen": sorted(misshapen),
    }
    if any(problems.values()):
        report = "; ".join(_listing(kind, keys) for kind, keys in problems.items() if keys)
        raise InputError(f"{path} does not fit this kind of model: {report}")

    filled = {key: torch.zeros_like(tensor, device="cpu") for key, tensor in ours.items() if not tensor.ndim}
    for theirs, keys in parts.items():
        for key, part in zip(keys, state[theirs].chunk(len(keys)), strict=True):
            filled[key] = part.reshape(ours[key].shape).to(torch.float32, copy=True)
    model.load_state_dict(filled, assign=True)


def _listing(kind: str, keys: list[str], most: int = 5) -> str:
    more = f" and {len(keys) - most} more" if len(keys) > most else ""
    return f"{kind} {'key' if len(keys) == 1 else 'keys'} {', '.join(keys[:most])}{more}"
