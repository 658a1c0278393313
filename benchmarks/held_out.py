"""Makes a copy of a data set, in EgoCap's layout, whose test split is the photos that a study holds out."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ego_captioning.data.egocap import ANNOTATIONS, SPLIT_OF_INDEX

TEST_SPLITS = [index for index, split in SPLIT_OF_INDEX.items() if split == "test"]


def hold_out(data: Path, folder: Path, is_held_out: Callable[[str, dict[str, Any]], bool]) -> None:
    """`is_held_out` sees a photo's name and annotation. The real test photos are left out altogether."""
    entries = {}
    for name, entry in json.loads((data / ANNOTATIONS).read_text("utf-8")).items():
        if entry["SplitIndex"] in TEST_SPLITS:
            continue
        split = TEST_SPLITS[0] if is_held_out(name, entry) else entry["SplitIndex"]
        link = folder / "static" / f"Split{split:02d}" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to((data / "static" / f"Split{entry['SplitIndex']:02d}" / name).resolve())
        entries[name] = entry | {"SplitIndex": split}
    (folder / "doc").mkdir(exist_ok=True)
    (folder / ANNOTATIONS).write_text(json.dumps(entries))
