"""What a photo's nearest sentences, and the decoder, say for and against each word of some captions.

It is numpy, so that the model and its ONNX export choose captions with the same code.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .sentence_index import SentenceIndex, Words, nearest_rows, padded

WORD_FEATURES, CAPTION_FEATURES = 18, 19  # part of the checkpoint format, like their order
# The decoder adds a word's log-probability; a caption's mean and last ones, and whether it was asked at all.
WORD_INPUTS, CAPTION_INPUTS = WORD_FEATURES + 1, CAPTION_FEATURES + 3
_VOTERS = 256
_SHARPNESSES = (50.0, 100.0, 200.0)  # from a wide vote to that of the nearest few
_SCENE_WORDS = 9
_FAR = -0.1  # a cosine's distance from the nearest sentence's, beyond which all are alike
_NO_VOTES = 0.002
_UNLIKELY = -12.0  # a log-probability below which all are alike

Array = TypeVar("Array")


class Evidence(NamedTuple, Generic[Array]):
    words: Array  # (captions, content words): token ids, padded with -1
    word_features: Array  # (captions, content words, features)
    caption_features: Array  # (captions, features)


class Rater(ABC):
    """Rates captions of a batch of photos. A subclass runs the two networks."""

    index: SentenceIndex
    cosines: np.ndarray  # (photos, sentences)

    @abstractmethod
    def log_probabilities(self, captions: Sequence[Sequence[Words]]) -> Sequence[Sequence[np.ndarray]]:
        """The decoder's, by photo, caption and token. Those past a caption's end are not read."""

    @abstractmethod
    def verdicts(self, evidence: Evidence[np.ndarray]) -> np.ndarray:
        """The verifier's chance of each verdict: (captions, 4)."""

    def evidence(
        self, captions: Sequence[Sequence[Words]], *, ask_decoder: bool
    ) -> list[Evidence[np.ndarray]]:
        """`captions` holds a list for each photo. The decoder's opinion costs far more than the rest."""
        opinions = self.log_probabilities(captions) if ask_decoder else [[] for _ in captions]
        found = []
        for cosines, of_photo, opinion in zip(self.cosines, captions, opinions, strict=True):
            words, by_word, by_caption = gather_evidence(self.index, cosines, of_photo)
            by_word = np.pad(by_word, [(0, 0), (0, 0), (0, WORD_INPUTS - WORD_FEATURES)])
            by_caption = np.pad(by_caption, [(0, 0), (0, CAPTION_INPUTS - CAPTION_FEATURES)])
            for row, (caption, tokens) in enumerate(zip(of_photo, opinion, strict=False)):
                tokens = tokens[: max(len(caption), 1)].clip(min=_UNLIKELY)
                content = tokens[self.index.content_places(caption)]
                by_word[row, : len(content), WORD_FEATURES] = content
                by_caption[row, CAPTION_FEATURES:] = tokens.mean(), tokens[-1], 1
            found.append(Evidence(words, by_word, by_caption))
        return found

    def rate(self, captions: Sequence[Sequence[Words]], *, ask_decoder: bool) -> list[np.ndarray]:
        together = joined(self.evidence(captions, ask_decoder=ask_decoder))
        return np.split(self.verdicts(together), np.cumsum(list(map(len, captions)))[:-1])


def joined(parts: Sequence[Evidence[np.ndarray]]) -> Evidence[np.ndarray]:
    """Several photos' evidence as one batch."""
    words, by_word, by_caption = zip(*parts, strict=True)
    return Evidence(_concatenated(words, -1), _concatenated(by_word, 0), np.concatenate(by_caption))


def _concatenated(parts: Sequence[np.ndarray], padding: int) -> np.ndarray:
    """Arrays (captions, words, ...), each padded to the most words."""
    shape = (sum(map(len, parts)), max(part.shape[1] for part in parts), *parts[0].shape[2:])
    whole, row = np.full(shape, padding, parts[0].dtype), 0
    for part in parts:
        whole[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return whole


def gather_evidence(
    index: SentenceIndex, cosines: np.ndarray, captions: Sequence[Words]
) -> Evidence[np.ndarray]:
    """`cosines` are one photo's, with each sentence of the bank."""
    words = padded([index.content_words(caption) or [-1] for caption in captions], -1)
    voters = nearest_rows(cosines, _VOTERS)
    nearest = cosines[voters[0]]
    distances = (cosines[voters] - nearest).clip(min=_FAR)
    weights = np.exp(np.outer(np.array(_SHARPNESSES, np.float32), distances))
    weights /= weights.sum(1, keepdims=True)
    distinct, places = np.unique(words, return_inverse=True)
    claims = index.claims[voters]
    backs = _claimed(claims, distinct)
    backs_so_far = backs[:, places]  # (voters, captions, words)
    for place in range(1, words.shape[1]):
        backs_so_far[..., place] &= backs_so_far[..., place - 1]

    def votes(backers: np.ndarray) -> np.ndarray:
        return np.log(np.einsum("sv,v...->...s", weights, backers.astype(np.float32)) + _NO_VOTES)

    def closest(backers: np.ndarray) -> np.ndarray:
        first = backers.argmax(0)  # the nearest voters come first
        return np.where(backers.any(0), distances[first], _FAR)[..., None]

    uses, mean_cosines = _over_the_bank(index, (cosines - cosines.mean()) / cosines.std(), distinct)
    own_votes, votes_so_far = votes(backs)[places], votes(backs_so_far)
    order = np.broadcast_to(np.arange(words.shape[1]), words.shape)
    phrases = padded([_phrase_numbers(index, caption) or [0] for caption in captions], 0)
    is_verb = padded([[int(n == 2) for n in index.content_places(x)] or [0] for x in captions], 0)
    by_word = (np.log1p(uses)[places], mean_cosines[places], order, phrases.clip(max=2), is_verb)
    word_features = [
        own_votes,
        np.exp(own_votes[..., :2]),
        votes_so_far,
        np.pad(votes_so_far[:, :-1], [(0, 0), (1, 0), (0, 0)]),
        closest(backs)[places],
        closest(backs_so_far),
        np.stack(by_word, axis=-1),
    ]

    rows = np.array([index.rows.get(caption, -1) for caption in captions])
    children = np.array([index.children[row] if row >= 0 else 0 for row in rows.tolist()])
    lengths = (words >= 0).sum(1)
    own_distance = np.where(rows >= 0, (cosines[rows] - nearest).clip(min=_FAR), 0)
    by_caption = (rows >= 0, own_distance, np.log1p(children), lengths)
    scene = weights[0] @ _claimed(claims, np.array(index.classes["scene"], np.int64))
    spread = -(weights[1] * np.log(weights[1])).sum()
    of_photo = [nearest - cosines.mean(), distances[:20].mean(), spread, *np.sqrt(scene)]
    caption_features = [
        np.stack(by_caption, axis=-1),
        votes_so_far[np.arange(len(captions)), lengths - 1],
        np.tile(np.pad(of_photo, (0, _SCENE_WORDS - len(scene))), (len(captions), 1)),
    ]
    return Evidence(
        words, *(np.concatenate(x, -1, dtype=np.float32) for x in (word_features, caption_features))
    )


def _claimed(claims: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Whether each row of `claims` has each of `words`: (rows, words)."""
    distinct, places = np.unique(words, return_inverse=True)
    columns = np.full(max(claims.max(initial=0), distinct.max(initial=0)) + 2, len(distinct))
    columns[distinct] = np.arange(len(distinct))
    columns[-1] = len(distinct)  # padding goes with the words that nobody asked about
    table = np.zeros((len(claims), len(distinct) + 1), bool)
    table[np.arange(len(claims))[:, None], columns[claims]] = True
    return table[:, places]


def _over_the_bank(
    index: SentenceIndex, scores: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many sentences have each word, and their mean score."""
    rows = [index.rows_claiming.get(word, np.empty(0, np.int64)) for word in words.tolist()]
    uses = np.array(list(map(len, rows)))
    return uses, np.array([scores[x].sum(dtype=np.float64) for x in rows]) / uses.clip(min=1)


def _phrase_numbers(index: SentenceIndex, caption: Words) -> list[int]:
    """For each content word, how many phrases ("in a sink") have begun before it."""
    begun = list(accumulate((token in index.phrase_starts for token in caption), initial=0))
    return [begun[place] for place in index.content_places(caption)]
