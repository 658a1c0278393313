"""METEOR 1.5 (Denkowski and Lavie, 2014). The official jar aligns the captions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ego_captioning.errors import InputError
from ego_captioning.metrics.java import find_jar, run_java
from ego_captioning.metrics.measure import Measure

# The jar's parameters for English.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase

# The jar's statistics. A slice of two is (candidate, reference).
_LENGTHS, _FUNCTION_WORDS, _BY_STAGE, _CHUNKS, _MATCHED = (
    slice(2),
    slice(2, 4),
    slice(4, 20),
    20,
    slice(21, 23),
)
_COLUMNS = 23


def require() -> Path:
    return find_jar("METEOR", "meteor/meteor-1.5.jar")


def measure(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> Measure:
    """Captions are tokenised and joined by spaces."""
    requests = "".join(
        " ||| ".join(caption.replace("|||", "") for caption in ("SCORE", *group, candidate)) + "\n"
        for candidate, group in zip(candidates, references, strict=True)
    )
    options = ["-", "-", "-stdio", "-l", "en", "-norm"]
    answer = run_java("METEOR", "-Xmx2G", "-jar", require(), *options, text=requests)
    # Java's own notices can come on standard output too.
    rows = [line.split() for line in answer.splitlines() if line[:1].isdigit()]
    if [len(row) for row in rows] != [_COLUMNS] * len(candidates):
        raise InputError(f"METEOR failed: no statistics for each of the captions in {answer[:200]!r}")
    statistics = np.array(rows, dtype=float)
    # A caption that matches whole and in order has no penalty, and adds none to the corpus.
    whole = (statistics[:, _MATCHED] == statistics[:, _LENGTHS]).all(axis=1) & (statistics[:, _CHUNKS] == 1)
    statistics[whole, _CHUNKS] = 0
    return Measure(statistics, _meteor)


def _meteor(statistics: np.ndarray) -> np.ndarray:
    # (..., stage, content or function word, candidate or reference)
    by_stage = statistics[..., _BY_STAGE].reshape(*statistics.shape[:-1], 4, 2, 2)
    matched = np.einsum("...swc,s,w->...c", by_stage, _STAGE_WEIGHTS, [_DELTA, 1 - _DELTA])
    function_words = statistics[..., _FUNCTION_WORDS]
    lengths = _DELTA * (statistics[..., _LENGTHS] - function_words) + (1 - _DELTA) * function_words
    with np.errstate(invalid="ignore", divide="ignore"):
        precision, recall = np.moveaxis(matched / lengths, -1, 0)
        harmonic_mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = statistics[..., _CHUNKS] / statistics[..., _MATCHED].mean(axis=-1)
        return np.nan_to_num(harmonic_mean * (1 - _GAMMA * fragmentation**_BETA))
