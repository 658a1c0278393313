"""What all captioners share: the backbone, the loss, and the plumbing of `generate()`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import (
    GenerationConfig,
    GenerationMixin,
    LogitsProcessor,
    LogitsProcessorList,
    PreTrainedModel,
)
from transformers import initialization as init
from transformers.utils import ModelOutput

from .backbone import Backbone, BackboneOutput, describe_backbone, photo_shapes, pool_grid, stack_grids
from .configuration_captioner import CaptionerConfig
from .context_tags import CLASS_COUNT, CONTEXT_CLASSES
from .generation_phrases import UnknownPhrasePenalty
from .generation_repeats import NoRepeatedContentWords
from .layers import DecodingStep, Trace
from .remote_code import PushesCode

IGNORED = -100

# What the backbones make of a batch of photos, by name. A frozen backbone's features can be cached.
Features = dict[str, Tensor]


@dataclass
class EncodedPhotos(ModelOutput):
    """All that the decoder needs of a batch of photos, however many captions each is to get."""

    last_hidden_state: Tensor | None = None  # the visual memory: (photos, tokens, width), grid first
    memories: Any = None  # each decoder layer's keys and values, in the model's own nesting
    context_hidden_state: Tensor | None = None
    context_logits: dict[str, Tensor] | None = None  # by head: (photos, 3)
    image_embeds: Tensor | None = None  # the backbone's pooled embedding
    grid_shapes: list[tuple[int, int]] | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class CaptionerOutput(ModelOutput):
    """As `Seq2SeqLMOutput`, with the context stream's results beside the visual stream's."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: Any = None
    decoder_hidden_states: tuple[Tensor, ...] | None = None
    decoder_attentions: tuple[Tensor, ...] | None = None
    cross_attentions: tuple[Tensor, ...] | None = None
    context_attentions: tuple[Tensor, ...] | None = None
    encoder_last_hidden_state: Tensor | None = None
    encoder_hidden_states: tuple[Tensor, ...] | None = None
    encoder_attentions: tuple[Tensor, ...] | None = None
    context_logits: dict[str, Tensor] | None = None
    context_loss: Tensor | None = None


def context_distributions(context_labels: Tensor) -> Tensor:
    """Classes (photos, 3), negative where unknown, or vote shares (photos, 3, 3), as vote shares."""
    if context_labels.ndim == 3:
        return context_labels.float()
    known = context_labels[..., None] >= 0
    return (F.one_hot(context_labels.long().clamp(min=0), CLASS_COUNT) * known).float()


def context_losses(context_logits: dict[str, Tensor], context_labels: Tensor) -> Tensor:
    """Each photo's soft cross-entropy, summed over the heads. An unknown tag adds nothing."""
    targets = dict(zip(CONTEXT_CLASSES, context_distributions(context_labels).unbind(1), strict=True))
    losses = [
        F.cross_entropy(x.float(), targets[head], reduction="none") for head, x in context_logits.items()
    ]
    return torch.stack(losses).sum(0)


class _Encoder:
    """A model's `encode` in the shape that `generate()` expects of an encoder."""

    def __init__(self, encode: Callable[..., EncodedPhotos]) -> None:
        self.forward = encode

    def __call__(self, *args: Any, return_dict: bool = True, **kwargs: Any) -> EncodedPhotos:
        return self.forward(*args, **kwargs)


class CaptionerBase(PushesCode, PreTrainedModel, GenerationMixin):
    """A subclass adds `encode_features`, `decode`, `decoder.word_embeddings` and `lm_head`."""

    config_class = CaptionerConfig
    main_input_name = "pixel_values"
    input_modalities = ("image", "text")
    _supports_sdpa = True
    _tied_weights_keys = {"lm_head.weight": "decoder.word_embeddings.weight"}

    def __init__(self, config: CaptionerConfig) -> None:
        super().__init__(config)
        self.generation_config.max_length = config.max_position_embeddings
        self.generation_config._from_model_config = False  # or loading would drop `repeatable_tokens`

    def _add_backbone(self, name: str = "backbone") -> Backbone:
        # The completed options go back into the config, so that a saved model loads with no network.
        options = describe_backbone(getattr(self.config, name), getattr(self.config, f"{name}_options"))
        setattr(self.config, f"{name}_options", options)
        backbone = Backbone(getattr(self.config, name), options)
        self.add_module(name, backbone)
        return backbone

    def backbones(self) -> list[Backbone]:
        return [module for module in self.modules() if isinstance(module, Backbone)]

    def load_pretrained_backbones(self) -> None:
        """Download the weights of the backbones that the config names. A new model has random ones."""
        for backbone in self.backbones():
            backbone.load_pretrained()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.xavier_uniform_(module.weight)
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=module.embedding_dim**-0.5)
        elif isinstance(module, nn.LSTMCell):
            for parameter in module.parameters():
                init.uniform_(parameter, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        else:
            super()._init_weights(module)
        # Loading leaves non-persistent buffers, such as Swin's masks, as uninitialised memory.
        for hook in ("init_non_persistent_buffers", "init_own_tensors"):
            if hasattr(module, hook):
                getattr(module, hook)()

    def get_input_embeddings(self) -> nn.Module:
        return self.decoder.word_embeddings

    def set_input_embeddings(self, embeddings: nn.Module) -> None:
        self.decoder.word_embeddings = embeddings

    def extract_features(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor | None = None,
        context_pixel_values: Tensor | None = None,
    ) -> Features:
        """Run the backbones: `grid`, `grid_mask`, `class_tokens` and `pooled`."""
        pixel_values = pixel_values.to(self.lm_head.weight.dtype)
        if pixel_mask is None:
            pixel_mask = torch.ones_like(pixel_values[:, 0], dtype=torch.bool)
        shapes = photo_shapes(pixel_mask)
        photos: dict[int, BackboneOutput] = {}
        if self.config.padded_canvas:
            photos = dict(enumerate(self._run_on_canvas(pixel_values, shapes)))
        else:
            for height, width in dict.fromkeys(shapes):
                indices = [index for index, shape in enumerate(shapes) if shape == (height, width)]
                output = self.backbone(pixel_values[indices, :, :height, :width])
                photos |= {i: BackboneOutput(*row) for i, *row in zip(indices, *output, strict=True)}
        grids, class_tokens, pooled = zip(*(photos[index] for index in range(len(shapes))), strict=True)
        grid, grid_mask = stack_grids([pool_grid(grid[None], self.config.grid_size)[0] for grid in grids])
        return {
            "grid": grid,
            "grid_mask": grid_mask,
            "class_tokens": torch.stack(class_tokens),
            "pooled": torch.stack(pooled),
        }

    def _run_on_canvas(self, pixel_values: Tensor, shapes: list[tuple[int, int]]) -> list[BackboneOutput]:
        side = max(self.config.canvas_size, *pixel_values.shape[2:])
        output = self.backbone(
            F.pad(pixel_values, (0, side - pixel_values.shape[3], 0, side - pixel_values.shape[2]))
        )
        cells = output.grid.shape[1]
        # A cell is real if its top left pixel is.
        return [
            BackboneOutput(
                grid[: -(-height * cells // side), : -(-width * cells // side)], class_tokens, pooled
            )
            for (height, width), grid, class_tokens, pooled in zip(shapes, *output, strict=True)
        ]

    def encode_features(
        self, features: Features, context_labels: Tensor | None, trace: Trace
    ) -> EncodedPhotos:
        raise NotImplementedError

    def decode(self, ids: Tensor, memories: Any, step: DecodingStep) -> Tensor:
        """The logits that follow each of `ids`: (captions, words, vocabulary)."""
        raise NotImplementedError

    def encode(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor | None = None,
        context_pixel_values: Tensor | None = None,
        context_labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
    ) -> EncodedPhotos:
        """Encode photos once, for any number of calls with `encoder_outputs=`."""
        trace = self._trace(output_attentions, output_hidden_states)
        features = self.extract_features(pixel_values, pixel_mask, context_pixel_values)
        encoded = self.encode_features(features, context_labels, trace)
        encoded.image_embeds = features["pooled"]
        encoded.grid_shapes = photo_shapes(features["grid_mask"])
        encoded.hidden_states, encoded.attentions = trace.get("hidden_states"), trace.get("attentions")
        return encoded

    def forward(
        self,
        pixel_values: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        pixel_mask: Tensor | None = None,
        context_pixel_values: Tensor | None = None,
        context_labels: Tensor | None = None,
        labels: Tensor | None = None,
        encoder_outputs: EncodedPhotos | None = None,
        cache: Any = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> CaptionerOutput | tuple[Any, ...]:
        """
        Args:
            pixel_mask: (photos, height, width), 1 on the photo and 0 on padding.
            context_pixel_values: The context backbone's input; derived from `pixel_values` when absent.
            context_labels: True where/when/whom, as classes (photos, 3) or vote shares (photos, 3, 3).
                They add the context loss to `loss`, and the tag variants read them.
            labels: The captions with their end token, padded with -100. A photo may have several, in
                neighbouring rows, if all photos have as many.
        """
        encoded = encoder_outputs
        if encoded is None:
            if pixel_values is None:
                raise ValueError("pass pixel_values or encoder_outputs")
            inputs = (pixel_values, pixel_mask, context_pixel_values, context_labels)
            encoded = self.encode(*inputs, output_attentions, output_hidden_states)
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("pass labels or decoder_input_ids, or call generate()")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        if decoder_input_ids.shape[1] > self.config.max_position_embeddings:
            raise ValueError(f"a caption may have at most {self.config.max_position_embeddings} tokens")

        trace = self._trace(output_attentions, output_hidden_states)
        step = DecodingStep.following(cache, decoder_input_ids, decoder_attention_mask, trace)
        logits = self.decode(decoder_input_ids, encoded.memories, step)

        loss = context_loss = None
        if labels is not None:
            if self.config.pad_token_id != self.config.eos_token_id:
                labels = labels.masked_fill(labels == self.config.pad_token_id, IGNORED)
            loss = F.cross_entropy(logits.float().flatten(0, 1), labels.flatten(), ignore_index=IGNORED)
        if context_labels is not None and encoded.context_logits:
            context_loss = context_losses(encoded.context_logits, context_labels).mean()
            loss = context_loss if loss is None else loss + context_loss

        output = CaptionerOutput(
            loss=loss,
            logits=logits,
            cache=cache,
            decoder_hidden_states=trace.get("hidden_states"),
            decoder_attentions=trace.get("attentions"),
            cross_attentions=trace.get("cross_attentions"),
            context_attentions=trace.get("context_attentions"),
            encoder_last_hidden_state=encoded.last_hidden_state,
            encoder_hidden_states=encoded.hidden_states,
            encoder_attentions=encoded.attentions,
            context_logits=encoded.context_logits,
            context_loss=context_loss,
        )
        return output.to_tuple() if return_dict is False else output

    def _trace(self, attentions: bool | None, hidden_states: bool | None) -> Trace:
        return Trace(
            self.config.output_attentions if attentions is None else attentions,
            self.config.output_hidden_states if hidden_states is None else hidden_states,
        )

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        ids = F.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return ids.masked_fill(ids == IGNORED, self.config.pad_token_id)

    # Hooks of transformers' generate().

    def get_encoder(self, modality: str | None = None) -> _Encoder:
        return _Encoder(self.encode)

    @staticmethod
    def create_masks_for_generate(attention_mask: Tensor | None = None, **_: Any) -> Tensor | None:
        return attention_mask  # DecodingStep makes the causal mask, for static caches too

    def _expand_inputs_for_generation(
        self, expand_size: int = 1, is_encoder_decoder: bool = True, input_ids: Any = None, **inputs: Any
    ) -> tuple[Tensor, dict[str, Any]]:
        """Repeat the words for each beam, and leave the encoded photos as they are."""
        for already_encoded in ("pixel_mask", "context_pixel_values", "context_labels"):
            inputs.pop(already_encoded, None)
        if inputs.get("decoder_attention_mask") is not None:
            inputs["decoder_attention_mask"] = inputs["decoder_attention_mask"].repeat_interleave(
                expand_size, 0
            )
        return input_ids.repeat_interleave(expand_size, 0), inputs

    def _prepare_special_tokens(
        self, generation_config: GenerationConfig, _: Any = None, **kwargs: Any
    ) -> None:
        # Photos have no attention mask to miss, so spare PureT's users the warning that pad equals end.
        super()._prepare_special_tokens(generation_config, True, **kwargs)

    def _prepare_generated_length(self, *args: Any, **kwargs: Any) -> GenerationConfig:
        settings = super()._prepare_generated_length(*args, **kwargs)
        settings.max_length = min(settings.max_length, self.config.max_position_embeddings + 1)
        return settings

    def _get_logits_processor(
        self, generation_config: GenerationConfig, **kwargs: Any
    ) -> LogitsProcessorList:
        own: list[LogitsProcessor] = []
        if repeatable := getattr(generation_config, "repeatable_tokens", None):
            own.append(NoRepeatedContentWords(repeatable, getattr(generation_config, "twin_tokens", ())))
        phrases = getattr(self, "known_phrases", None)
        if phrases and (penalty := getattr(generation_config, "unknown_phrase_penalty", None)):
            own.append(UnknownPhrasePenalty(phrases, penalty))
        kwargs["logits_processor"] = LogitsProcessorList([*own, *(kwargs.get("logits_processor") or [])])
        return super()._get_logits_processor(generation_config=generation_config, **kwargs)
