"""N-gram counts of many sentences at once, as arrays. BLEU and CIDEr-D are sums over them."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

Tokens = Sequence[Hashable]

LONGEST_NGRAM = 4


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: int) -> np.ndarray:
    """The value of each wanted key. `keys` is sorted."""
    if not len(keys):
        return np.full(len(wanted), default)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], default)


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Every `range(start, start + size)`, end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


class Counts(NamedTuple):
    """For one n-gram length: a row for each n-gram of each sentence, sorted by sentence, then n-gram."""

    sentence: np.ndarray
    ngram: np.ndarray
    times: np.ndarray


class NgramIndex(NamedTuple):
    """Numbers for n-grams. An n-gram's key joins its prefix's number and its last token's."""

    vocabulary: dict[Hashable, int]
    keys: list[np.ndarray]  # sorted, for each length; an n-gram's number is its key's place

    def numbers_in(self, other: "NgramIndex") -> Iterator[np.ndarray]:
        """For each length, the number that `other` gives each of these n-grams, or -1."""
        tokens = np.array([other.vocabulary.get(token, -1) for token in self.vocabulary], dtype=np.int64)
        numbers = np.zeros(1, dtype=np.int64)
        for keys, other_keys in zip(self.keys, other.keys, strict=True):
            prefix, last = np.divmod(keys, len(self.vocabulary))
            # An unknown prefix makes the key negative by itself.
            wanted = np.where(tokens[last] < 0, -1, numbers[prefix] * len(other.vocabulary) + tokens[last])
            numbers = look_up(other_keys, np.arange(len(other_keys)), wanted, -1)
            yield numbers


def count_ngrams(sentences: Sequence[Tokens]) -> tuple[NgramIndex, list[Counts]]:
    flat = list(chain.from_iterable(sentences))
    index = NgramIndex({token: number for number, token in enumerate(dict.fromkeys(flat))}, [])
    tokens = np.fromiter(map(index.vocabulary.__getitem__, flat), np.int64, len(flat))
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    sentence_at = np.repeat(np.arange(len(sentences)), lengths)
    end_at = np.cumsum(lengths)[sentence_at]

    counts = []
    starts, ngrams = np.arange(len(flat)), np.zeros(len(flat), dtype=np.int64)
    for offset in range(LONGEST_NGRAM):
        fits = starts + offset < end_at[starts]
        starts = starts[fits]
        joined = ngrams[fits] * len(index.vocabulary) + tokens[starts + offset]
        keys, ngrams = np.unique(joined, return_inverse=True)
        index.keys.append(keys)
        rows, times = np.unique(sentence_at[starts] * len(keys) + ngrams, return_counts=True)
        counts.append(Counts(rows // len(keys), rows % len(keys), times))
    return index, counts


class Matches(NamedTuple):
    """For one n-gram length: each n-gram of each candidate, once for each of its references."""

    row: np.ndarray  # the candidate's row in `Counts`
    pair: np.ndarray
    times_in_reference: np.ndarray


class Overlap:
    """What candidates share with their references. Sentences are numbered with the candidates first."""

    def __init__(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> None:
        if len(candidates) != len(references):
            raise ValueError(f"{len(candidates)} candidates, but references for {len(references)}")
        self.size = len(candidates)
        self.reference_counts = np.fromiter(map(len, references), np.int64, self.size)
        if not self.reference_counts.all():
            raise ValueError(f"candidate {self.reference_counts.argmin()} has no reference")

        sentences = [*candidates, *chain.from_iterable(references)]
        # A pair is a candidate with one of its references.
        self.pair_candidate = np.repeat(np.arange(self.size), self.reference_counts)
        self.pair_reference = np.arange(self.size, len(sentences))
        self.first_pair = np.cumsum(self.reference_counts) - self.reference_counts
        self.lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        self.index, self.counts = count_ngrams(sentences)
        self.matches = [self._match(c, len(k)) for c, k in zip(self.counts, self.index.keys, strict=True)]

    def _match(self, counts: Counts, kinds: int) -> Matches:
        candidate = counts.sentence[counts.sentence < self.size]
        row = np.repeat(np.arange(len(candidate)), self.reference_counts[candidate])
        pair = _ranges(self.first_pair[candidate], self.reference_counts[candidate])
        wanted = self.pair_reference[pair] * kinds + counts.ngram[row]
        return Matches(row, pair, look_up(counts.sentence * kinds + counts.ngram, counts.times, wanted, 0))
