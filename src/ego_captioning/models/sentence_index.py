"""Look-ups over the bank's sentences. An ONNX export takes this file along, so it uses no torch."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

Words = tuple[int, ...]  # token ids, without the start and end tokens

_MOST_CLAIMS = 20


def padded(rows: Sequence[Sequence[int]], value: int) -> np.ndarray:
    longest = max(map(len, rows))
    return np.array([[*row, *[value] * (longest - len(row))] for row in rows], np.int64)


def nearest_rows(cosines: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest cosines, the highest first."""
    rows = np.argpartition(-cosines, min(count, len(cosines)) - 1)[:count]
    return rows[np.lexsort((rows, -cosines[rows]))]


def _triples(words: Words) -> Iterator[Words]:
    return zip(words, words[1:], words[2:], strict=False)


class SentenceIndex:
    """`word_classes` is the config's field of that name."""

    def __init__(
        self, tokens: list[list[int]], parents: list[int], word_classes: Mapping[str, Sequence[int]]
    ) -> None:
        self.sentences = [tuple(token for token in row if token >= 0) for row in tokens]
        self.parents = parents
        self.rows = {words: row for row, words in enumerate(self.sentences)}
        self._triples = {triple for words in self.sentences for triple in _triples(words)}
        self.classes = word_classes
        (self.full_stop,) = word_classes["full_stop"]
        self._function_words = set(word_classes["function"])
        self.phrase_starts, self.people = set(word_classes["phrase_start"]), set(word_classes["person"])
        self._singulars = dict(zip(word_classes["plural"], word_classes["singular"], strict=True))
        # What can end a sentence is taken for a noun.
        self._nouns = {self.stem(x[-2]) for x in self.sentences if len(x) > 1} - self._function_words
        claims = [self._claims(row) for row in range(len(self.sentences))]
        self.claims = padded(claims, -1)  # (sentences, words): each one's content words and its ancestors'
        rows_claiming = defaultdict(list)
        for row, words in enumerate(claims):
            for word in words:
                rows_claiming[word].append(row)
        self.rows_claiming = {word: np.array(rows) for word, rows in rows_claiming.items()}
        self.children = Counter(self.parents)

    def stem(self, token: int) -> int:
        return self._singulars.get(token, token)

    def content_places(self, words: Words) -> list[int]:
        return [place for place, token in enumerate(words) if token not in self._function_words]

    def content_words(self, words: Words) -> list[int]:
        return [self._singulars.get(token, token) for token in words if token not in self._function_words]

    def is_fluent(self, words: Words, prompt_length: int = 0) -> bool:
        """Whether it is finished, and the bank has each of its runs of three words after the prompt.

        That keeps out garbled beams, and words such as "man" that only the decoder knows.
        """
        written = words[max(prompt_length - 2, 0) : -1]
        return words in self.rows or (
            words[-1] == self.full_stop and self._triples.issuperset(_triples(written))
        )

    def lineage(self, row: int) -> Iterator[Words]:
        """A sentence, and then ever more general ones."""
        while row >= 0:
            yield self.sentences[row]
            row = self.parents[row]

    def phrase_places(self, words: Words) -> list[int]:
        """Where each phrase ("with a sponge") begins that follows a noun."""
        return [
            place
            for place in range(4, len(words))
            if words[place] in self.phrase_starts and self.stem(words[place - 1]) in self._nouns
        ]

    def information(self, words: Words) -> float:
        """How much a caption says: its content words' inverse document frequencies in the bank, summed."""
        uses = (len(self.rows_claiming.get(word, ())) for word in set(self.content_words(words)))
        return sum(math.log(len(self.sentences) / (1 + count)) for count in uses)

    def _claims(self, row: int) -> list[int]:
        return list(dict.fromkeys(chain(*map(self.content_words, self.lineage(row)))))[:_MOST_CLAIMS]
