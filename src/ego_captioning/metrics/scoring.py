"""Captions in, scores out: for the corpus and by image, on pycocoevalcap's scale."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ego_captioning.errors import InputError
from ego_captioning.metrics.bleu import bleu, bleu_statistics
from ego_captioning.metrics.cider import cider_by_image
from ego_captioning.metrics.ngrams import LONGEST_NGRAM, Overlap
from ego_captioning.metrics.rouge import rouge_l
from ego_captioning.metrics.tokenizer import tokenize

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measure:
    """A score as a formula over statistics that add up across images, so any resample can be scored."""

    statistics: np.ndarray  # (images, columns)
    formula: Callable[[np.ndarray], np.ndarray]  # (..., columns) -> (...)

    @classmethod
    def mean_of(cls, values: Sequence[float] | np.ndarray) -> "Measure":
        return cls(np.column_stack([values, np.ones(len(values))]), _ratio)


def _ratio(statistics: np.ndarray) -> np.ndarray:
    return statistics[..., 0] / statistics[..., 1]


@dataclass(frozen=True)
class Scores:
    measures: dict[str, Measure]

    @cached_property
    def corpus(self) -> dict[str, float]:
        return {name: float(m.formula(m.statistics.sum(axis=0))) for name, m in self.measures.items()}

    @cached_property
    def by_image(self) -> dict[str, np.ndarray]:
        return {name: m.formula(m.statistics) for name, m in self.measures.items()}


def score_captions(predictions: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
    if len(predictions) != len(references) or not len(predictions):
        raise InputError(f"{len(predictions)} predictions, but references for {len(references)} images")
    candidates = [tokenize(caption) for caption in predictions]
    groups = [[tokenize(caption) for caption in group] for group in references]
    overlap = Overlap(candidates, groups)
    counts = bleu_statistics(overlap)
    measures = {f"bleu_{n}": Measure(counts, partial(bleu, order=n)) for n in range(1, LONGEST_NGRAM + 1)}
    measures["rouge_l"] = Measure.mean_of(list(map(rouge_l, candidates, groups)))
    measures["cider"] = Measure.mean_of(cider_by_image(overlap))
    return Scores(measures)
