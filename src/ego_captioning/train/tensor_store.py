"""Tensors on disk by key, memory-mapped, for results that are slow to compute."""

import logging
import uuid
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ego_captioning.files import atomic_file

logger = logging.getLogger(__name__)


class TensorStore:
    """A folder of safetensors files that only grows, a whole file at a time, so processes can share it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries: dict[str, tuple[Any, list[str]]] = {}
        self._opened: set[Path] = set()
        self.refresh()

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorStore, (self.folder,)  # a worker process maps the files for itself

    def refresh(self) -> None:
        """Take in what other processes have added."""
        for path in sorted(set(self.folder.glob("[!.]*.safetensors")) - self._opened):
            self._opened.add(path)
            try:
                file = safe_open(path, "pt")
            except SafetensorError:
                logger.warning("%s is damaged; what it held will be computed again", path)
                continue
            fields: dict[str, list[str]] = {}
            for name in file.keys():  # noqa: SIM118 (not a dict)
                key, field = name.split("/")
                fields.setdefault(key, []).append(field)
            self._entries |= {key: (file, names) for key, names in fields.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> dict[str, Tensor]:
        file, fields = self._entries[key]
        return {field: file.get_tensor(f"{key}/{field}") for field in fields}

    def add(self, entries: dict[str, dict[str, Tensor]]) -> None:
        tensors = {
            f"{key}/{field}": tensor.cpu().contiguous().clone()
            for key, fields in entries.items()
            for field, tensor in fields.items()
        }
        if tensors:
            with atomic_file(self.folder / f"{uuid.uuid4().hex}.safetensors") as partial:
                save_file(tensors, partial)
            self.refresh()
