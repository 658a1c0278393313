"""What every layout is read into, before any heavy library is imported."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ego_captioning.errors import InputError

SPLITS = ("train", "validation", "test")
CLASSES = {
    "where": ("indoor", "outdoor", "na"),
    "when": ("daytime", "night", "na"),
    "whom": ("human", "object", "na"),
}
NO_PHOTO = "skipped, no photo found"
NO_CAPTION = "skipped, no caption"
AMBIGUOUS = "several photos have this name, so give its folder too"
IN_NO_SPLIT = "left out, in none of the split lists"
IN_TWO_SPLITS = "in two splits, kept only in the one that is held out"


@dataclass(slots=True)
class Record:
    """One photo and all that is said of it."""

    file: str
    captions: list[str]
    split: str | None = None
    image_id: str | int | None = None
    photo: str | None = None  # its absolute path, once found
    row: int | None = None  # its place in `Annotations.images`, if it is embedded
    tags: dict[str, str] = field(default_factory=dict)
    votes: dict[str, list[float]] = field(default_factory=dict)
    origin: str = ""
    source_labels: list[str] = field(default_factory=list)

    @property
    def has_photo(self) -> bool:
        return self.photo is not None or self.row is not None


@dataclass
class Annotations:
    """A data set as it was understood."""

    layout: str
    sources: list[Path | str]
    records: list[Record] = field(default_factory=list)
    problems: dict[str, list[str]] = field(default_factory=dict)  # for each kind, the names that have it
    seeded: bool = False  # whether the splits are ours
    images: Any = None  # of a Hub or Parquet data set: a `Dataset` with the one column `image`

    def note(self, problem: str, name: str) -> None:
        self.problems.setdefault(problem, []).append(name)

    def usable(self) -> list[Record]:
        """The records that make rows of the data set."""
        return [record for record in self.records if record.has_photo and record.split]

    def require_photos(self) -> None:
        if not self.usable():
            raise InputError(f"{self.sources[0]}: no caption has a photo{self.causes()}")

    def causes(self) -> str:
        """The problems, as the end of an error message."""
        return "".join(f"; {describe_problem(*problem)}" for problem in self.problems.items())


def clean_texts(value: Any) -> list[str]:
    """One text or many, each on one line, without the empty ones."""
    if isinstance(value, list | tuple):
        return [text for item in value for text in clean_texts(item)]
    if isinstance(value, dict):
        return clean_texts(next((value[key] for key in ("raw", "caption", "text") if value.get(key)), None))
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return []
    text = " ".join(str(value).split())
    # JSON can hold half of a surrogate pair, left by cutting an emoji in two. UTF-8 cannot.
    return [text if text.isascii() else text.encode(errors="replace").decode()] if text else []


def describe_problem(problem: str, names: list[str], most: int | None = 5) -> str:
    shown = names[:most]
    rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return f"{problem} ({len(names):,}): {', '.join(shown)}{rest}"
