"""CIDEr-D (Vedantam, Zitnick and Parikh, 2015), on pycocoevalcap's scale: 1.382, not 138.2."""

from collections.abc import Iterable, Sequence

import numpy as np

from ego_captioning.metrics.ngrams import LONGEST_NGRAM, Overlap, Tokens, count_ngrams

_LENGTH_SIGMA = 6.0


class CiderD:
    """Scores batches against document frequencies that are counted once.

    `corpus` holds each image's tokenised references. Tokens may be words or ids.
    """

    def __init__(self, corpus: Iterable[Sequence[Tokens]]) -> None:
        images = list(corpus)
        if not images:
            raise ValueError("CIDEr-D needs the references of at least one image")
        self._index, counts = count_ngrams([reference for image in images for reference in image])
        image_of = np.repeat(np.arange(len(images)), [len(image) for image in images])
        # The extra weight at the end is for number -1: an unseen n-gram counts as seen once.
        self._weights = [
            _rarity(image_of[rows.sentence], rows.ngram, len(keys) + 1, len(images))
            for rows, keys in zip(counts, self._index.keys, strict=True)
        ]

    def score(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> np.ndarray:
        """One score a candidate. `references[i]` are those of `candidates[i]`."""
        overlap = Overlap(candidates, references)
        numbers = overlap.index.numbers_in(self._index)
        return _score(
            overlap, [weights[known] for weights, known in zip(self._weights, numbers, strict=True)]
        )


def cider_by_image(overlap: Overlap) -> np.ndarray:
    """CIDEr-D with the scored references as the corpus, as papers report it."""
    weights = []
    for rows, keys in zip(overlap.counts, overlap.index.keys, strict=True):
        kept = rows.sentence >= overlap.size
        image = overlap.pair_candidate[rows.sentence[kept] - overlap.size]
        weights.append(_rarity(image, rows.ngram[kept], len(keys), overlap.size))
    return _score(overlap, weights)


def _rarity(image: np.ndarray, ngram: np.ndarray, kinds: int, images: int) -> np.ndarray:
    """Each n-gram's inverse document frequency."""
    keys = np.sort(image * kinds + ngram)
    frequency = np.bincount(keys[np.diff(keys, prepend=-1) > 0] % kinds, minlength=kinds)
    return np.log(images / np.maximum(frequency, 1))


def _score(overlap: Overlap, weights: Sequence[np.ndarray]) -> np.ndarray:
    candidate, reference = overlap.pair_candidate, overlap.pair_reference
    similarity = np.zeros(len(candidate))
    for weight, rows, matches in zip(weights, overlap.counts, overlap.matches, strict=True):
        squares = (rows.times * weight[rows.ngram]) ** 2
        norms = np.sqrt(np.bincount(rows.sentence, squares, minlength=len(overlap.lengths)))
        clipped = np.minimum(rows.times[matches.row], matches.times_in_reference)
        products = clipped * matches.times_in_reference * weight[rows.ngram[matches.row]] ** 2
        scale = norms[candidate] * norms[reference]
        similarity += np.bincount(matches.pair, products, len(candidate)) / np.where(scale > 0, scale, 1)

    gap = overlap.lengths[candidate] - overlap.lengths[reference]
    similarity *= np.exp(-(gap**2) / (2 * _LENGTH_SIGMA**2))
    return 10 * np.bincount(candidate, similarity, overlap.size) / overlap.reference_counts / LONGEST_NGRAM
