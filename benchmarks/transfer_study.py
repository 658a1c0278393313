"""What do sentences recover of a topic that no training photo shows?

    python benchmarks/transfer_study.py DATA OUTPUT SENTENCES...

DATA is in EgoCap's layout. Every photo of kitchens, food or meals leaves training and validation. A narrow
copy of the starter is trained with and without the sentences, and scored on those photos. The copy without
them is then taught the bundled kitchen sentences, as a user would teach the starter.
"""

import json
import re
from pathlib import Path
from typing import Any

from cached_captions import caption_cached
from held_out import hold_out
from study_console import score_cell, start_study

from ego_captioning import load_dataset
from ego_captioning.checkpoints.loading import load_captioner
from ego_captioning.metrics.bootstrap import intervals
from ego_captioning.metrics.scoring import score_captions
from ego_captioning.train.examples import split_photos
from ego_captioning.train.run import train

TOPIC = re.compile(
    r"\b(kitchen|cook|stove|oven|fridge|refrigerator|microwave|food|meal|eat|breakfast|lunch|dinner|plate|bowl"
    r"|pizza|sandwich|cake|donut|hot dog|fruit|banana|vegetable|broccoli)(s|es|ing)?\b"
)
NARROW = "{hidden_size: 128, num_attention_heads: 2, intermediate_size: 384, decoder_layers: 2}"
SCORED_PHOTOS = 400
KITCHEN_SENTENCES = Path(__file__).parents[1] / "training" / "sentences" / "kitchen.txt"


def shows_topic(name: str, entry: dict[str, Any]) -> bool:
    return bool(TOPIC.search(" ".join(entry["captions"]).lower()))


def main() -> None:
    arguments = start_study(__doc__)
    data = arguments.output / "data"
    hold_out(arguments.data, data, shows_topic)
    held_out = load_dataset(data)["test"]
    photos = split_photos(held_out, SCORED_PHOTOS)
    print(f"{len(held_out)} photos held out, {len(photos)} of them scored\n")
    print("| Trained on | CIDEr | Names the topic |\n|---|---|---|")
    narrow = [f"data={data}", "epochs=2", "validate_every=2", "optimizer.learning_rate=2e-3"]
    narrow.append(f"model.config={NARROW}")
    teaching = [f"model.start_from={arguments.output / 'photos' / 'model'}"]
    runs = {
        "Photos": ("egoformer-starter", narrow, []),
        "Photos and sentences": ("egoformer-starter", narrow, arguments.sentences),
        "Photos then kitchen sentences": ("sentences", teaching, [str(KITCHEN_SENTENCES)]),
    }
    for name, (recipe, settings, files) in runs.items():
        own = [
            f"output={arguments.output / name.lower().replace(' ', '-')}",
            f"sentences.files={json.dumps(files)}",
        ]
        model, processor = load_captioner(train(recipe, [*settings, *own]))
        captions = caption_cached(model, processor, photos)
        scores = score_captions(captions, [photo.captions for photo in photos])
        named = sum(bool(TOPIC.search(caption)) for caption in captions) / len(captions)
        cider = score_cell(scores.corpus["cider"], intervals(scores)["cider"])
        print(f"| {name} | {cider} | {named:.0%} |", flush=True)


if __name__ == "__main__":
    main()
