"""ROUGE-L (Lin, 2004) as in pycocoevalcap: the best precision and the best recall over the references."""

from collections.abc import Hashable, Sequence

from ego_captioning.metrics.ngrams import Tokens

_RECALL_WEIGHT = 1.2**2


def rouge_l(candidate: Tokens, references: Sequence[Tokens]) -> float:
    places: dict[Hashable, int] = {}
    for place, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << place
    every_place = (1 << len(candidate)) - 1

    longest, recall = 0, 0.0
    for reference in references:
        # The longest common subsequence, with a row of the usual table held in one integer (Hyyrö, 2004).
        row = every_place
        for found in filter(None, map(places.get, reference)):
            matched = row & found
            row = (row + matched) | (row - matched)
        if common := len(candidate) - (row & every_place).bit_count():
            longest, recall = max(longest, common), max(recall, common / len(reference))
    if not longest:
        return 0.0
    precision = longest / len(candidate)
    return (1 + _RECALL_WEIGHT) * precision * recall / (recall + _RECALL_WEIGHT * precision)
