"""A data set in EgoCap's layout that a tiny model can learn: each photo is one colour, and says so."""

import json

import numpy as np
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
_TAGS = {"red": ("indoor", "night", "human"), "green": ("outdoor", "daytime", "object"), "blue": ("na",) * 3}


def write_toy_data(root, train=14, validation=5):
    """Photos differ in shape and in their number of captions, and captions in length."""
    random, entries = np.random.default_rng(0), {}
    for index, split in enumerate([4] * train + [1] * validation + [3] * 2):
        colour = list(COLOURS)[index % 3]
        shape = [(48, 64, 3), (64, 40, 3)][index % 2]
        pixels = (COLOURS[colour] + random.normal(0, 12, shape)).clip(0, 255).astype(np.uint8)
        folder = root / "static" / f"Split{split:02d}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{index}.png")
        captions = [
            f"I see a {colour} wall.",
            f"I am standing very close to a {colour} wall in a room.",
            "I wait.",
        ]
        tags = dict(zip(("where", "when", "who"), _TAGS[colour], strict=True))
        entries[f"{index}.png"] = {
            "SplitIndex": split,
            "captions": ["I am a secret."] if split == 3 else captions[: 1 + index % 4],
            "tags": {head: [tag] for head, tag in tags.items()},
            "tag_stats": {head: {"majority": tag} for head, tag in tags.items()},
        }
    (root / "doc").mkdir(exist_ok=True)
    (root / "doc" / "EgoCap_annatations_ref.json").write_text(json.dumps(entries))
    return root
