"""The scores as modules for Hugging Face's `evaluate`, which loads each from a file of its own."""

from pathlib import Path

from ego_captioning.errors import InputError
from ego_captioning.metrics.scoring import METRICS


def metric_path(name: str) -> str:
    """What to give `evaluate.load` for "bleu", "rouge_l", "cider", "meteor" or "spice". Needs no network."""
    if name not in METRICS:
        raise InputError(f"there is no metric {name!r}: choose from {', '.join(METRICS)}")
    return str(Path(__file__).with_name(f"caption_{name}.py"))
