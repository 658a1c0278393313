"""From a recipe to a model and processor that are ready to train."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from transformers import AutoTokenizer, GenerationConfig

from ego_captioning.checkpoints.downloads import fetch_backbone
from ego_captioning.checkpoints.loading import load_captioner
from ego_captioning.checkpoints.quiet import quiet_transformers
from ego_captioning.errors import InputError, UsageError, hub_error
from ego_captioning.models.generation_repeats import ban_doubled_words
from ego_captioning.models.image_processing_captioner import CaptionImageProcessor
from ego_captioning.models.modeling_captioner import CaptionerBase
from ego_captioning.models.processing_captioner import CaptionProcessor
from ego_captioning.models.tokenization_words import tokenizer_from_corpus
from ego_captioning.models.vocabulary_growth import grow_vocabulary, singulars_and_plurals
from ego_captioning.train.examples import Examples
from ego_captioning.train.model_settings import blame_settings
from ego_captioning.train.optimization import is_within
from ego_captioning.train.recipe import Handover, Recipe
from ego_captioning.train.regions import with_region_backbone

logger = logging.getLogger(__name__)

# The words that may stand twice in a caption under `vocabulary.no_repeated_words`.
_FUNCTION_WORDS = "I a an the my some of in on at to with and from for into by is are am his her their , ."
_TEXTS_AT_ONCE = 10_000

Captioner = TypeVar("Captioner", bound=CaptionerBase)


def build_captioner(
    model_class: type[Captioner],
    recipe: Recipe,
    examples: Examples,
    needed_words: Sequence[str] = (),
    derive_config: Callable[[CaptionProcessor], dict[str, object]] = lambda _: {},
) -> tuple[Captioner, CaptionProcessor]:
    """A new model's vocabulary also gets `needed_words`, and its config what `derive_config` returns."""
    texts = examples.training_texts()
    torch.manual_seed(recipe.seed)
    with quiet_transformers():
        if recipe.model.start_from:
            model, processor = load_captioner(recipe.model.start_from)
            torch.manual_seed(recipe.seed)
            if recipe.objective.caption == "cross_entropy":
                _teach_words(model, processor, texts, recipe.vocabulary.min_count)
                if examples.train:
                    ban_doubled_words(model.generation_config)
        else:
            if examples.regions:
                recipe = with_region_backbone(recipe, examples.regions)
            processor = _new_processor(recipe, [*texts, *list(needed_words) * recipe.vocabulary.min_count])
            model = _new_model(model_class, recipe, processor, derive_config(processor))
    processor.warns_of_unknown_words = False  # rare words and validation's are left out on purpose
    for handover in filter(None, recipe.model.take.values()):
        _take(model, processor, handover)

    with blame_settings("model.generation"):
        model.generation_config.update(allow_custom_entries=True, **recipe.model.generation)
        model.generation_config.validate(strict=True)  # as saving will, an epoch from now
    for key, value in recipe.model.generation.items():
        if key.endswith("_token_id") and isinstance(value, int) and not 0 <= value < model.config.vocab_size:
            raise UsageError(f"model.generation.{key} must be from 0 to {model.config.vocab_size - 1}")
    _set_repeats(model.generation_config, processor, recipe.vocabulary.no_repeated_words)
    lengths: list[int] = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        lengths += [len(ids) + 1 for ids in processor.word_ids(texts[start : start + _TEXTS_AT_ONCE])]
    _fit_length(recipe, model, lengths)
    return model, processor


def _set_repeats(generation: GenerationConfig, processor: CaptionProcessor, no_repeats: bool | None) -> None:
    if no_repeats:
        repeatable = {*processor.word_ids([_FUNCTION_WORDS])[0], processor.end_token_id}
        generation.repeatable_tokens = sorted(repeatable)
    elif no_repeats is False:
        generation.repeatable_tokens = []
    if getattr(generation, "repeatable_tokens", None):
        generation.twin_tokens = singulars_and_plurals(processor.tokenizer.get_vocab())


def _fit_length(recipe: Recipe, model: CaptionerBase, lengths: list[int]) -> None:
    """Let a continued model write captions as long as its new ones, and say how many its positions cut."""
    positions, generation = model.config.max_position_embeddings, model.generation_config
    if cut := sum(length > positions for length in lengths):
        logger.warning("%d of %d captions are cut to this model's %d tokens", cut, len(lengths), positions)
    learns_captions = recipe.model.start_from and recipe.objective.caption == "cross_entropy"
    if learns_captions and "max_length" not in recipe.model.generation:
        generation.max_length = max(generation.max_length, min(max(lengths), positions) + 1)


def _new_processor(recipe: Recipe, texts: list[str]) -> CaptionProcessor:
    words = recipe.vocabulary
    if words.tokenizer:
        with blame_settings(f"vocabulary.tokenizer={words.tokenizer}"):
            tokenizer = AutoTokenizer.from_pretrained(words.tokenizer, clean_up_tokenization_spaces=True)
        if tokenizer.pad_token_id is None:
            raise UsageError(f"vocabulary.tokenizer={words.tokenizer}: it has no padding token")
    else:
        tokenizer = tokenizer_from_corpus(
            texts, words.min_count, keep_case_and_punctuation=words.keep_case_and_punctuation
        )
        if len(tokenizer) == len(tokenizer.all_special_ids):
            raise UsageError(f"no word of the captions occurs vocabulary.min_count={words.min_count} times")
    images = CaptionImageProcessor(**recipe.model.images)
    return CaptionProcessor(images, tokenizer, capitalise=getattr(tokenizer, "do_lower_case", False))


def _new_model(
    model_class: type[Captioner], recipe: Recipe, processor: CaptionProcessor, derived: dict[str, object]
) -> Captioner:
    tokenizer = processor.tokenizer
    tokens = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": processor.start_token_id,
        "eos_token_id": processor.end_token_id,
    }
    with blame_settings("model.config"):
        model = model_class(model_class.config_class(**recipe.model.config | tokens | derived))
    model.generation_config.suppress_tokens = sorted(
        set(tokenizer.all_special_ids) - {processor.end_token_id}
    )

    pretrained = recipe.model.pretrained_backbones
    for name, backbone in model.named_children():
        wanted = pretrained if isinstance(pretrained, bool) else name in pretrained
        if wanted and backbone in model.backbones() and name not in recipe.model.taken_parts:
            try:
                fetch_backbone(backbone.name)
                backbone.load_pretrained()
            except Exception as error:  # timm and the Hub client pass on their HTTP library's errors
                raise hub_error(
                    backbone.name,
                    error,
                    f"cannot get the weights of {backbone.name} ({str(error).splitlines()[0]}); "
                    "model.pretrained_backbones=false trains with random ones",
                ) from error
    return model


def _teach_words(model: CaptionerBase, processor: CaptionProcessor, texts: list[str], min_count: int) -> None:
    if words := grow_vocabulary(model, processor, texts, min_count):
        logger.info("New words in the vocabulary: %d, such as %s", len(words), ", ".join(words[:5]))


def _take(model: CaptionerBase, processor: CaptionProcessor, handover: Handover) -> None:
    """Copy parts of an earlier stage. A part that brings nothing, or does not fit, is an error."""
    source, source_processor = load_captioner(handover.source)
    ours, theirs = model.state_dict(), source.state_dict()
    for part in handover.parts:
        wanted = [key for key in ours if is_within(key, part)]
        found = {key: theirs[key] for key in wanted if key in theirs}
        if not found:
            raise InputError(f"{handover.source} hands over nothing for the part {part!r}")
        reads_words = any("word_embeddings" in key or key.startswith("lm_head") for key in found)
        if reads_words and source_processor.tokenizer.get_vocab() != processor.tokenizer.get_vocab():
            raise InputError(
                f"{handover.source} has another vocabulary: give both the same vocabulary.tokenizer"
            )
        for key, tensor in found.items():
            if tensor.shape != ours[key].shape:
                raise InputError(
                    f"{handover.source}: {key} is {tuple(tensor.shape)}, not {tuple(ours[key].shape)}"
                )
        model.load_state_dict(found, strict=False)
        logger.info("Took %d of the %d tensors of %s from %s", len(found), len(wanted), part, handover.source)
