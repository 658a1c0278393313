"""Chooses the most specific caption that is probably true. `settings` is a generation config throughout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .caption_candidates import candidates
from .caption_evidence import Rater
from .sentence_index import SentenceIndex, Words

_SHORTLIST = 6  # how many candidates, besides the best beam, the decoder is asked about
_MOST_REWARDED_INFORMATION = 16.0  # about three telling words
_VAGUE_WORTH = 0.2
_FALSE_COMPANY_COST = 1.0  # being told of a person who was not there does particular harm


def utilities(
    index: SentenceIndex, captions: Sequence[Words], ratings: np.ndarray, settings: Any
) -> np.ndarray:
    """A right caption is worth 1 and a bonus for how much it says. The worst errors have a cost."""
    right, vague, false_detail, false_gist = np.asarray(ratings).T
    information = np.array([min(index.information(x), _MOST_REWARDED_INFORMATION) for x in captions])
    names_people = np.array([not index.people.isdisjoint(x) for x in captions])
    gain = right * (1 + getattr(settings, "detail_bonus", 0) * information) + _VAGUE_WORTH * vague
    cost = getattr(settings, "false_gist_cost", 0) * false_gist
    return gain - cost - _FALSE_COMPANY_COST * names_people * (false_detail + false_gist)


@dataclass
class Limits:
    """What the caller's settings ask of a caption. Lengths count the tokens after the prompt."""

    shortest: int
    longest: int
    banned: list[Words]

    @classmethod
    def of(cls, settings: Any, prompt_length: int) -> "Limits":
        banned = [*(settings.bad_words_ids or ()), *([int(x)] for x in settings.suppress_tokens or ())]
        return cls(
            settings.min_new_tokens or (settings.min_length or 0) - prompt_length,
            settings.max_new_tokens or settings.max_length - prompt_length,
            list(map(tuple, banned)),
        )

    def allow(self, caption: Words, prompt: Words) -> bool:
        written = caption[len(prompt) :]
        lengths = set(map(len, self.banned))
        runs = {written[n : n + length] for length in lengths for n in range(len(written))}
        fits = max(self.shortest, 1) <= len(written) < self.longest
        return fits and caption[: len(prompt)] == prompt and runs.isdisjoint(self.banned)


def best_captions(
    rater: Rater,
    beams: list[list[Words]],
    prompts: list[Words],
    limits: Limits,
    wanted: int,
    settings: Any,
) -> list[list[Words]]:
    """Each photo's `wanted` best captions, the best first."""
    index = rater.index

    def ranked(captions: list[list[Words]], *, ask_decoder: bool) -> list[list[Words]]:
        orders = []
        for of_photo, ratings in zip(captions, rater.rate(captions, ask_decoder=ask_decoder), strict=True):
            order = np.argsort(-utilities(index, of_photo, ratings, settings), kind="stable")
            orders.append([of_photo[place] for place in order.tolist()])
        return orders

    offers = []
    for cosines, own, prompt in zip(rater.cosines, beams, prompts, strict=True):
        offered = [x for x in candidates(index, cosines, own, len(prompt)) if limits.allow(x, prompt)]
        offers.append(
            offered if len(offered) >= wanted else [*offered, *(x for x in own if x not in offered)]
        )
    shortlists = [
        [x for place, x in enumerate(order) if place < max(_SHORTLIST, wanted) or x == own[0]]
        for order, own in zip(ranked(offers, ask_decoder=False), beams, strict=True)
    ]
    return [order[:wanted] for order in ranked(shortlists, ask_decoder=True)]
