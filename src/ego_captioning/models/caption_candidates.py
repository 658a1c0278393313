"""The captions that the verifier chooses among, from the most detailed to the safest."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from .sentence_index import SentenceIndex, Words, nearest_rows

_NEIGHBOURS, _REWORDED_NEIGHBOURS = 24, 10
_OPENING = 2  # "I am"


def candidates(
    index: SentenceIndex, cosines: np.ndarray, beams: Sequence[Words], prompt_length: int = 0
) -> list[Words]:
    """The decoder's beams, the photo's nearest sentences, what those imply, and safer forms of them."""
    nearest = nearest_rows(np.asarray(cosines), _NEIGHBOURS).tolist()
    lineages = [list(index.lineage(row)) for row in nearest if index.sentences[row]]
    written = [x for beam in beams if beam for x in (beam, *_shortened(index, beam))]
    found = [x for x in written if index.is_fluent(x, prompt_length)]
    for sentence in chain(*lineages):
        found += [sentence, *_shortened(index, sentence)]
    safest = tuple(index.classes["safest_opening"])
    for sentence, *ancestors in lineages[:_REWORDED_NEIGHBOURS]:
        found += _in_its_setting(index, sentence, [*(x[:-1] for x in ancestors), safest])
        found += filter(index.is_fluent, _with_a_safe_verb(index, sentence))
    return list(dict.fromkeys(filter(None, [*found, (*safest, index.full_stop)])))


def _shortened(index: SentenceIndex, words: Words) -> Iterator[Words]:
    """ "I am washing a pan in the sink." gives "I am washing a pan."."""
    if not any(token in index.classes["needs_phrase"] for token in words[: _OPENING + 1]):
        yield from ((*words[:place], index.full_stop) for place in index.phrase_places(words))


def _in_its_setting(index: SentenceIndex, words: Words, openings: Sequence[Words]) -> Iterator[Words]:
    """ "I am dicing a leek on a board." and "I am preparing food" give "I am preparing food on a board."."""
    for place in index.phrase_places(words)[-1:]:
        phrase = words[place:]
        for opening in openings if phrase[0] in index.classes["setting"] else ():
            repeats = {phrase[0], *index.content_words(phrase)} & set(map(index.stem, opening))
            if opening and not repeats and not index.phrase_places(opening):
                yield (*opening, *phrase)


def _with_a_safe_verb(index: SentenceIndex, words: Words) -> Iterator[Words]:
    """ "I am dicing a leek with a knife." gives "I am holding a leek." and "I am holding a knife."."""
    ends = [*index.phrase_places(words), len(words) - 1]
    things = [words[_OPENING + 1 : ends[0]]]
    things += [
        words[start + 1 : end] for start, end in pairwise(ends) if words[start] in index.classes["with"]
    ]
    for thing in things:
        # What I can be in, on or at is a place, and "I am holding a kitchen." is nonsense.
        is_place = any(
            (*words[:_OPENING], x, *thing, index.full_stop) in index.rows for x in index.classes["setting"]
        )
        if len(thing) > 1 and thing[0] not in index.phrase_starts and not is_place:
            yield from (
                (*words[:_OPENING], verb, *thing, index.full_stop) for verb in index.classes["safe_verb"]
            )
