"""Split names, and the split for data that has none."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from ego_captioning.data.records import Annotations, keyword

_NAMES = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Changing the seed or the shares would move users' test photos into training.
_SEED = "ego-captioning/1"
_TENTHS = ("train",) * 8 + ("validation", "test")


@lru_cache(maxsize=1024)
def split_named(name: str) -> str | None:
    """Our name for `val`, `restval`, `Train2017` and their like."""
    return _NAMES.get(re.sub(r"\d{4}$", "", keyword(name)))


def split_in_name(name: str) -> str | None:
    """The one split that a name such as `captions_val2017` or `Flickr_8k.devImages` mentions."""
    found = {split_named(word) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return found.pop() if len(found) == 1 else None


def split_of_file(path: Path) -> str | None:
    """The split in the file's name, or in its folder's if there is a folder for another split beside it."""
    if named := split_in_name(path.stem):
        return named
    folder = path.absolute().parent
    if named := split_named(folder.name):
        others = {split_named(other.name) for other in folder.parent.glob("*/")} - {None, named}
        return named if others else None
    return None


def seeded_split(file: str) -> str:
    """Depends on this name alone, so adding or removing other photos never moves a photo."""
    digest = hashlib.sha256(f"{_SEED}/{unicodedata.normalize('NFC', file)}".encode(errors="replace")).digest()
    return _TENTHS[int.from_bytes(digest[:8]) % len(_TENTHS)]


def assign_splits(annotations: Annotations) -> None:
    """Give splits to data that states none: by its train/ and test/ folders, or else seeded."""
    records = annotations.records
    if any(record.split for record in records):
        return
    by_folder = [_split_of_folder(record.file) for record in records]
    if all(by_folder) and len(set(by_folder)) > 1:
        for record, split in zip(records, by_folder, strict=True):
            record.split = split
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
    return next(filter(None, map(split_named, reversed(file.split("/")[:-1]))), None)
