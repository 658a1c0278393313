"""Rates captions with the model's own decoder and verifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .caption_evidence import Evidence, Rater
from .caption_tree import token_log_probabilities
from .configuration_captioner import CaptionerConfig
from .layers import DecodingStep
from .sentence_index import SentenceIndex, Words
from .verifier import Verifier, as_tensors

_PHOTOS_AT_ONCE = 6


@dataclass
class CaptionRater(Rater):
    verifier: Verifier
    index: SentenceIndex
    cosines: np.ndarray
    decoder: Callable[[list[int], Tensor, DecodingStep], Tensor]  # the logits for some of the photos
    config: CaptionerConfig
    device: torch.device
    known_chances: dict[tuple[int, Words], float]  # of being right, by photo and caption

    def words(self, row: Sequence[int]) -> Words:
        """A row of `generate()` without its start, end and padding."""
        special = (self.config.decoder_start_token_id, self.config.eos_token_id, self.config.pad_token_id)
        return tuple(token for token in row if token not in special)

    def chances_of_being_right(self, ids: Tensor) -> list[float]:
        """For each row of `generate()`, that it would be judged wholly true, and not vague."""
        rows = ids.unflatten(0, (len(self.cosines), -1)).tolist()
        captions = [list(map(self.words, of_photo)) for of_photo in rows]
        wanted = [(photo, x) for photo, of_photo in enumerate(captions) for x in of_photo]
        if not self.known_chances.keys() >= set(wanted):
            self.rate(captions, ask_decoder=True)
        return [self.known_chances[key] for key in wanted]

    def rate(self, captions: Sequence[Sequence[Words]], *, ask_decoder: bool) -> list[np.ndarray]:
        ratings = super().rate(captions, ask_decoder=ask_decoder)
        for photo, rows in enumerate(ratings if ask_decoder else ()):
            for caption, row in zip(captions[photo], rows, strict=True):
                self.known_chances[photo, caption] = float(row[0])
        return ratings

    @torch.no_grad()
    def verdicts(self, evidence: Evidence[np.ndarray]) -> np.ndarray:
        return self.verifier(as_tensors(evidence)).cpu().numpy()

    @torch.no_grad()
    def log_probabilities(self, captions: Sequence[Sequence[Words]]) -> list[list[np.ndarray]]:
        rows = [[x[: self.config.max_position_embeddings] or (0,) for x in of_photo] for of_photo in captions]
        # Photos that have about as much to read go together, so that little of a pass is padding.
        order = sorted(
            range(len(rows)), key=lambda photo: len({x[:n] for x in rows[photo] for n in range(len(x))})
        )
        found: dict[int, list[np.ndarray]] = {}
        for first in range(0, len(order), _PHOTOS_AT_ONCE):
            photos = order[first : first + _PHOTOS_AT_ONCE]
            decode, some = partial(self.decoder, photos), [rows[photo] for photo in photos]
            scores = token_log_probabilities(decode, some, self.config.bos_token_id, self.device)
            found.update(zip(photos, scores, strict=True))
        return [found[photo] for photo in range(len(rows))]
