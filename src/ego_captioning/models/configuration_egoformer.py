"""EgoFormer's settings. The defaults are the paper's full size, as the authors' code builds it."""

from collections.abc import Sequence
from typing import Any, Self

from .configuration_captioner import CaptionerConfig
from .context_tags import CONTEXT_CLASSES

_PRESETS: dict[str, dict[str, Any]] = {
    "full": {},
    "small": {"backbone": "resnet50.tv_in1k"},
    "tiny": {"backbone": "resnet18.tv_in1k"},
    "transformer": {"context_source": None, "context_heads": ()},
}


class EgoFormerConfig(CaptionerConfig):
    """See `CaptionerConfig` for the backbone, the vocabulary and the decoder's size.

    Args:
        norm_first: Normalise before each sub-layer, as the authors' code does. The paper does it after.
        head_sizes: The hidden widths of the word head.
        head_dropout: Dropout inside the word head, which the paper has and the authors' code has not.
        pooled_tokens: Tokens made from the backbone's pooled embedding and added to the visual memory.
        context_source: What the context memory is made of: "image" (the context backbone's tokens),
            "sentence_bank", "tag_embedding", "tag_words", or None for the plain Transformer.
        context_fusion: How the decoder reads it: "stacked" (after the visual memory), "context_first",
            "concatenated" or "gated".
        context_backbone: As `backbone`. With None, `backbone` feeds both streams.
        context_image_size: The side of `context_pixel_values`, when the model has to derive them.
        context_grid_size: Average-pool the context tokens' grid to this many rows and columns.
        context_heads: Which of "where", "when" and "whom" to predict.
        context_classifier: "tokens" is the paper's network over all `context_tokens` projected tokens;
            "pooled" is one linear layer on the pooled embedding.
        context_tokens: How many tokens the context backbone gives.
        tag_word_ids: For "tag_words": by head, the token ids of its first two classes' synonyms.
        bank_size, bank_rank: The sentence bank's rows, and the width that they are compressed to.
        bank_tokens: How many memory tokens a look-up in the bank becomes.
        bank_sharpness: The factor on cosines before the look-up's softmax.
        cue_words: How many of the nearest sentences' words join those tokens. With any, the word head also
            favours the words of those sentences.
        visual_dropout: The share of training photos whose visual memory is hidden from the decoder.
        context_only_weight: At inference, the weight of a second decoding pass without the visual memory.
        phrase_table_bytes: The size of a hash table of the training text's phrases, which the generation
            config's `unknown_phrase_penalty` reads. Allow one or two bytes for each word of that text.
    """

    model_type = "egoformer"

    encoder_layers: int = 6
    num_attention_heads: int = 8
    intermediate_size: int = 2048
    attention_dropout: float = 0.1
    activation_dropout: float = 0.1
    norm_first: bool = True
    head_sizes: Sequence[int] = (512, 512)
    head_dropout: float = 0.0
    pooled_tokens: int = 0

    context_source: str | None = "image"
    context_fusion: str = "stacked"
    context_backbone: str | None = "google/vit-base-patch16-224"
    context_backbone_options: dict[str, Any] | None = None
    context_image_size: int = 224
    context_grid_size: int | None = None
    context_heads: Sequence[str] = tuple(CONTEXT_CLASSES)
    context_classifier: str = "tokens"
    context_tokens: int = 197
    tag_word_ids: dict[str, list[list[int]]] | None = None

    bank_size: int = 0
    bank_rank: int = 256
    bank_tokens: int = 5
    bank_sharpness: float = 50.0
    cue_words: int = 0
    visual_dropout: float = 0.0
    context_only_weight: float = 0.0
    phrase_table_bytes: int = 0

    def __post_init__(self, **kwargs: Any) -> None:
        self.head_sizes, self.context_heads = list(self.head_sizes), list(self.context_heads)
        self._require_even_heads(self.num_attention_heads)
        self._require_one_of("context_source", ("image", "sentence_bank", "tag_embedding", "tag_words", None))
        self._require_one_of("context_fusion", ("stacked", "context_first", "concatenated", "gated"))
        self._require_one_of("context_classifier", ("tokens", "pooled"))
        if unknown := set(self.context_heads) - set(CONTEXT_CLASSES):
            raise ValueError(f"context_heads may hold {tuple(CONTEXT_CLASSES)}, not {sorted(unknown)}")
        if self.tie_word_embeddings and self.head_sizes and self.head_sizes[-1] != self.hidden_size:
            raise ValueError("tie_word_embeddings needs head_sizes to be empty or to end with hidden_size")
        if self.cue_words and self.context_source != "sentence_bank":
            raise ValueError('cue_words needs context_source="sentence_bank"')
        hides_visual = (
            self.visual_dropout or self.context_only_weight or self.context_source == "sentence_bank"
        )
        if hides_visual and (self.context_source is None or self.context_fusion == "concatenated"):
            raise ValueError("decoding without the visual memory needs a context memory of its own")
        super().__post_init__(**kwargs)

    @classmethod
    def from_preset(cls, name: str, **changes: Any) -> Self:
        """The paper's "full", "small" or "tiny" size, or its plain "transformer"."""
        if name not in _PRESETS:
            raise ValueError(f"the presets are {tuple(_PRESETS)}, not {name!r}")
        return cls(**{**_PRESETS[name], **changes})

    @property
    def sees_context(self) -> bool:
        """Whether anything reads the context backbone."""
        return self.context_source in ("image", "sentence_bank") or bool(self.context_heads)

    @property
    def num_hidden_layers(self) -> int:
        return self.decoder_layers * (2 if self.context_only_weight else 1)
