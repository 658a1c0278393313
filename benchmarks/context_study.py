"""Does context help? Trains each EgoFormer variant and both CNN-RNNs at a small size, and prints one table.

    python benchmarks/context_study.py DATA OUTPUT

Each run keeps its best checkpoint on validation; the test split is scored once, to report. It resumes.
"""

import argparse
import json
import logging
from pathlib import Path

import yaml
from cached_captions import caption_cached

from ego_captioning import load_dataset
from ego_captioning.checkpoints.loading import load_captioner
from ego_captioning.metrics.bootstrap import differences, intervals
from ego_captioning.metrics.scoring import score_captions
from ego_captioning.train.examples import split_photos
from ego_captioning.train.recipe_files import load_stages
from ego_captioning.train.run import train

RECIPE = "egoformer-context-study"
BASELINE = "No context"
VARIANTS = {
    BASELINE: {"context_source": None, "context_heads": []},
    "Raw context (no tag loss)": {"context_heads": []},
    "Stacked (EgoFormer)": {},
    "Context first": {"context_fusion": "context_first"},
    "Gated": {"context_fusion": "gated"},
    "Concatenated": {"context_fusion": "concatenated"},
    "Tags as an embedding": {"context_source": "tag_embedding"},
    "Tags as words": {"context_source": "tag_words"},
    "CNN-RNN": {"attention": False},
    "CNN-RNN with attention": {"attention": True},
}
SHARED_WITH_RNNS = ("backbone", "grid_size", "hidden_size", "max_position_embeddings", "tie_word_embeddings")


def train_variant(changes: dict, data: str, output: Path) -> Path:
    (recipe,) = load_stages(RECIPE, [f"data={data}", f"output={output}"]).values()
    values = recipe.model_dump(mode="json")
    model = values["model"]
    if "attention" in changes:
        model |= {"type": "cnn-rnn", "config": {key: model["config"][key] for key in SHARED_WITH_RNNS}}
    model["config"] |= changes
    output.mkdir(parents=True, exist_ok=True)
    (output / "recipe.yaml").write_text(yaml.safe_dump(values))
    return train(output / "recipe.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ego_captioning").setLevel(logging.INFO)

    photos = split_photos(load_dataset(arguments.data)["test"])
    rows, results = [], {}
    for name, changes in VARIANTS.items():
        folder = train_variant(changes, arguments.data, arguments.output / name.lower().replace(" ", "-"))
        captions = caption_cached(*load_captioner(folder), photos)
        results[name] = scores = score_captions(captions, [photo.captions for photo in photos])
        validation = json.loads((folder / "training.json").read_text())["validation"]["cider"]
        cells = [name, f"{100 * validation:.1f}"]
        for metric in ("bleu_4", "cider"):
            low, high = intervals(scores)[metric]
            cells.append(f"{100 * scores.corpus[metric]:.1f} ({100 * low:.1f} to {100 * high:.1f})")
        gain, (low, high), _ = differences(scores, results[BASELINE])["cider"]
        cells.append("" if name == BASELINE else f"{100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})")
        rows.append(f"| {' | '.join(cells)} |")
    print("| Model | Validation CIDEr | Test BLEU-4 | Test CIDEr | Test CIDEr over no context |")
    print("|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
