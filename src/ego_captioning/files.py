"""Atomic writes, and the user's cache folder."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from ego_captioning.errors import InputError

_PARTIAL = re.compile(r"\.partial-[0-9a-f]{12}(\.[^.]*)?")


def cache_folder() -> Path:
    if chosen := os.environ.get("EGO_CAPTIONING_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ego-captioning"


def remove_partials(folder: Path, *, idle_for: timedelta | None = None) -> None:
    """Clear away what killed writers left. Without `idle_for`, the caller makes sure that none is at work."""
    for path in folder.glob(".partial-*"):
        with suppress(OSError):
            if _PARTIAL.fullmatch(path.name) and (idle_for is None or _idle_time(path) > idle_for):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _idle_time(path: Path) -> timedelta:
    return timedelta(seconds=time.time() - max(each.lstat().st_mtime for each in (path, *path.rglob("*"))))


def _hidden_sibling(path: Path) -> Path:
    # The suffix stays, because some writers choose the format by it.
    return path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """safetensors and tokenizers report a full disk with errors of their own. This makes them `OSError`s."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError | InputError) or "(os error " not in str(error):
            raise
        raise OSError(f"cannot write {path}: {error}") from error


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends well."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_sibling(path)
    try:
        with writing(path):
            yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `path`, and all in it, if the block ends well."""
    path = Path(path).resolve()
    # Not named as partial: after a kill between the two renames, it is the only whole copy.
    partial, previous = _hidden_sibling(path), path.with_name(f".previous-{uuid.uuid4().hex[:12]}")
    partial.mkdir(parents=True)
    try:
        with writing(path):
            yield partial
        if path.exists():
            path.rename(previous)
        partial.rename(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(previous, ignore_errors=True)
        shutil.rmtree(partial, ignore_errors=True)
