"""The text half of an image-text backbone such as SigLIP, for sentences in the photos' space."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoConfig, AutoTokenizer, SiglipTextModel

from ego_captioning.checkpoints.quiet import quiet_transformers
from ego_captioning.errors import InputError


class TextTower:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer

    @classmethod
    def load(cls, backbone: str) -> Self:
        failure = None
        for cached_only in (True, False):  # so that a search needs no network, and waits for none
            try:
                with quiet_transformers():
                    config = AutoConfig.from_pretrained(backbone, local_files_only=cached_only)
                    if config.model_type != "siglip":
                        raise InputError(f"the backbone {backbone} has no SigLIP text tower")
                    options = {"config": config.text_config, "dtype": torch.float32, "use_safetensors": True}
                    model = SiglipTextModel.from_pretrained(backbone, local_files_only=cached_only, **options)
                    return cls(model, AutoTokenizer.from_pretrained(backbone, local_files_only=cached_only))
            except InputError:
                raise
            except (OSError, ValueError, TypeError) as error:
                failure = error
        raise InputError(
            f"cannot get the text tower of {backbone}: connect to the internet once"
        ) from failure

    @torch.no_grad()
    def embed(self, sentences: Sequence[str], batch_size: int = 8) -> Tensor:
        """(sentences, width), of unit length, in float32 on the CPU."""
        # SigLIP reads its embedding off the last position, so the padding must be as long as in its training.
        length = self.model.config.max_position_embeddings
        tokens = self.tokenizer(list(sentences), padding="max_length", max_length=length, truncation=True)
        ids = torch.tensor(tokens["input_ids"], device=self.model.device)
        embeddings = [
            self.model(input_ids=batch).pooler_output.float().cpu() for batch in ids.split(batch_size)
        ]
        return F.normalize(torch.cat(embeddings), dim=-1)
