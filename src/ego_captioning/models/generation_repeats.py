"""A logits processor against the stutter of small decoders ("a square square")."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor


class NoRepeatedContentWords(LogitsProcessor):
    """Lets each token appear once in a caption, apart from `repeatable_tokens` ("a", "the", "of" ...).

    The two tokens of each of `twin_tokens` ("vase", "vases") count as one.
    """

    def __init__(self, repeatable_tokens: Sequence[int], twin_tokens: Sequence[Sequence[int]]) -> None:
        self.repeatable_tokens = set(repeatable_tokens)
        self.twins: dict[int, list[int]] = {}
        for one, other in twin_tokens:
            self.twins.setdefault(one, []).append(other)
            self.twins.setdefault(other, []).append(one)

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        banned = [
            row * scores.shape[1] + token
            for row, words in enumerate(input_ids.tolist())
            for word in words
            for token in (word, *self.twins.get(word, ()))
            if token not in self.repeatable_tokens
        ]
        return scores.flatten().index_fill(0, input_ids.new_tensor(banned), -torch.inf).view_as(scores)


def ban_doubled_words(settings: GenerationConfig) -> None:
    """A decoder that is still learning a wording fills gaps with the few words that may repeat: "is is"."""
    doubles = [[token, token] for token in getattr(settings, "repeatable_tokens", None) or ()]
    banned = settings.bad_words_ids or []
    if new := [pair for pair in doubles if pair not in banned and pair[0] != settings.eos_token_id]:
        settings.bad_words_ids = [*banned, *new]


def repeat_filters(settings: GenerationConfig) -> list[LogitsProcessor]:
    """The processor, for any captioner whose generation config has `repeatable_tokens`."""
    if repeatable := getattr(settings, "repeatable_tokens", None):
        return [NoRepeatedContentWords(repeatable, getattr(settings, "twin_tokens", ()))]
    return []
