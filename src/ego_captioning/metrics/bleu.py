"""BLEU-1 to 4 (Papineni et al., 2002), with the closest reference length, as in pycocoevalcap."""

import numpy as np

from ego_captioning.metrics.ngrams import LONGEST_NGRAM, Overlap

# pycocoevalcap's guards against zero. They decide the scores of single captions, so they stay as they are.
_ADDED_ABOVE, _ADDED_BELOW = 1e-15, 1e-9


def bleu_statistics(overlap: Overlap) -> np.ndarray:
    """A row an image: matched n-grams (4), all n-grams (4), reference length. Rows add up to a corpus."""
    matched = []
    for rows, matches in zip(overlap.counts, overlap.matches, strict=True):
        allowed = np.zeros_like(rows.times)
        np.maximum.at(allowed, matches.row, matches.times_in_reference)
        per_sentence = np.bincount(rows.sentence, np.minimum(rows.times, allowed), minlength=overlap.size)
        matched.append(per_sentence[: overlap.size])

    lengths = overlap.lengths[: overlap.size]
    totals = np.maximum(lengths[:, None] - np.arange(LONGEST_NGRAM), 0)
    reference_lengths = overlap.lengths[overlap.pair_reference]
    gaps = np.abs(reference_lengths - lengths[overlap.pair_candidate])
    closest_first = np.lexsort((reference_lengths, gaps, overlap.pair_candidate))
    return np.column_stack([*matched, totals, reference_lengths[closest_first[overlap.first_pair]]])


def bleu(statistics: np.ndarray, order: int) -> np.ndarray:
    """BLEU-`order` of each row of statistics."""
    matched, totals = statistics[..., :order], statistics[..., LONGEST_NGRAM : LONGEST_NGRAM + order]
    precision = np.prod((matched + _ADDED_ABOVE) / (totals + _ADDED_BELOW), axis=-1) ** (1 / order)
    shortness = (statistics[..., -1] + _ADDED_BELOW) / (totals[..., 0] + _ADDED_ABOVE)
    return precision * np.exp(np.minimum(1 - shortness, 0))
