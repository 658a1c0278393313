"""What a data set holds, counted."""

from collections import Counter
from dataclasses import dataclass

from ego_captioning.data.records import SPLITS, Annotations


@dataclass(frozen=True)
class SplitCounts:
    photos: int
    captions: int
    tagged: int  # photos with at least one of where, when and whom


def count_splits(annotations: Annotations) -> dict[str, SplitCounts]:
    usable = annotations.usable()
    return {
        split: SplitCounts(
            len(records), sum(len(r.captions) for r in records), sum(bool(r.tags) for r in records)
        )
        for split in SPLITS
        if (records := [record for record in usable if record.split == split])
    }


def count_origins(annotations: Annotations) -> dict[str, int]:
    return dict(Counter(record.origin for record in annotations.usable() if record.origin).most_common())
