"""Split names, and the split for data that has none."""

import hashlib
import re
import unicodedata
from pathlib import Path

from ego_captioning.data.records import Annotations

_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Changing the seed or the shares would move users' test photos into training.
_SEED = "ego-captioning/1"
_TENTHS = ("train",) * 8 + ("validation", "test")


def split_named(name: str) -> str | None:
    """Our name for `val`, `restval`, `Train2017` and their like."""
    return _NAMES.get(re.sub(r"\d{4}$", "", name.strip().lower()))


def split_in_name(name: str) -> str | None:
    """The one split that a name such as `captions_val2017` or `Flickr_8k.devImages` mentions."""
    found = {split_named(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return found.pop() if len(found) == 1 else None


def split_of_file(path: Path) -> str | None:
    return split_in_name(path.stem) or split_named(path.absolute().parent.name)


def seeded_split(file: str) -> str:
    """Depends on this name alone, so adding or removing other photos never moves a photo."""
    digest = hashlib.sha256(f"{_SEED}/{unicodedata.normalize('NFC', file)}".encode(errors="replace")).digest()
    return _TENTHS[int.from_bytes(digest[:8]) % len(_TENTHS)]


def assign_splits(annotations: Annotations) -> None:
    """Give splits to data that states none: by its train/ and test/ folders, or else seeded."""
    records = annotations.records
    if any(record.split for record in records):
        return
    if all("/" in record.file and _split_of_folder(record.file) for record in records):
        for record in records:
            record.split = _split_of_folder(record.file)
        return
    annotations.seeded = True
    for record in records:
        record.split = seeded_split(record.file)
    present = annotations.usable() or records
    if 2 * sum(record.split == "train" for record in present) < len(present):
        # Bad luck, which only a handful of photos can have. They are of more use in training.
        for record in records:
            record.split = "train"


def _split_of_folder(file: str) -> str | None:
    folders = file.split("/")[:-1]
    # An absolute path may pass through a folder called "test" that has nothing to do with the data.
    inside = folders[-1:] if not folders[0] or folders[0].endswith(":") else folders[:2]
    return next(filter(None, map(split_named, inside)), None)
