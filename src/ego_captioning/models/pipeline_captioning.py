"""The `image-captioning` pipeline: photos in, captions out, with no prompt needed."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from transformers import Pipeline

from .context_tags import CONTEXT_CLASSES
from .photo_reader import PhotoError, read_photo


class ImageCaptioningPipeline(Pipeline):
    """Captions a path or an image, a list of them, or, lazily, a generator or a data set.

    Each photo gives `[{"generated_text": ...}]`. Among several, an unreadable one gives `[{"error": ...}]`.

    Args of a call:
        batch_size: How many photos go through the model together.
        prompt: What each caption is to begin with. `text` is another name for it.
        return_context: Add `where`, `when` and `whom`, from a model that predicts them.
        generate_kwargs: Passed to `generate()`, as is any other argument.
    """

    _load_processor = True
    _load_image_processor = False
    _load_feature_extractor = False
    _load_tokenizer = False

    def _sanitize_parameters(
        self,
        prompt: str | None = None,
        text: str | None = None,
        return_context: bool | None = None,
        generate_kwargs: dict[str, Any] | None = None,
        **more_generate_kwargs: Any,
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return (
            {"prompt": prompt or text} if prompt or text else {},
            {**(generate_kwargs or {}), **more_generate_kwargs},
            {} if return_context is None else {"return_context": return_context},
        )

    def __call__(self, images: Any, **kwargs: Any) -> Any:
        if isinstance(images, list | tuple):
            return list(self(iter(images), **kwargs))
        is_many = isinstance(images, Iterable) or hasattr(images, "__getitem__")
        is_one = (
            isinstance(images, str | bytes | Mapping) or hasattr(images, "read") or hasattr(images, "ndim")
        )
        if is_one or not is_many:
            return super().__call__(
                read_photo(images["image"]) if isinstance(images, Mapping) else images, **kwargs
            )
        # Wrapped, so that the base class does not take a row for a chat message.
        return super().__call__((_Row(row) for row in images), **kwargs)

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        # The base class leaves the processor out.
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)

    def run_single(self, image: Any, preprocess: Any, forward: Any, postprocess: Any) -> list[dict[str, str]]:
        return super().run_single([image], preprocess, forward, postprocess)[0]

    def get_iterator(
        self, rows: Any, num_workers: int, batch_size: int, preprocess: Any, forward: Any, postprocess: Any
    ) -> Iterator[list[dict[str, str]]]:
        rows = iter(rows)
        while batch := [row.read() for row in islice(rows, batch_size)]:
            photos = [photo for photo in batch if not isinstance(photo, PhotoError)]
            results = iter(super().run_single(photos, preprocess, forward, postprocess) if photos else [])
            for photo in batch:
                yield [{"error": str(photo)}] if isinstance(photo, PhotoError) else next(results)

    def preprocess(self, images: list[Any], prompt: str | None = None) -> Any:
        return self.processor(images=images, text=prompt, return_tensors="pt")

    def _forward(self, inputs: Any, **generate_kwargs: Any) -> dict[str, Any]:
        words = {name: inputs.pop(name) for name in list(inputs) if name.startswith("decoder_")}
        encoded = self.model.encode(**inputs)
        generate_kwargs["return_dict_in_generate"] = False
        ids = self.model.generate(encoder_outputs=encoded, **words, **generate_kwargs)
        return {
            "ids": ids.unflatten(0, (len(inputs["pixel_values"]), -1)),
            "tags": encoded.context_logits or {},
        }

    def postprocess(
        self, outputs: dict[str, Any], return_context: bool = False
    ) -> list[list[dict[str, str]]]:
        results = []
        for index, ids in enumerate(outputs["ids"]):
            tags = {
                head: CONTEXT_CLASSES[head][int(x[index].argmax())] for head, x in outputs["tags"].items()
            }
            captions = self.processor.post_process_image_text_to_text(ids)
            results.append(
                [{"generated_text": text, **(tags if return_context else {})} for text in captions]
            )
        return results


class _Row:
    def __init__(self, row: Any) -> None:
        self.source = row["image"] if isinstance(row, Mapping) and "image" in row else row
        if isinstance(self.source, Mapping):  # an Image column that is not decoded
            self.source = self.source.get("bytes") or self.source["path"]

    def read(self) -> Any:
        try:
            return self.source if hasattr(self.source, "ndim") else read_photo(self.source)
        except PhotoError as error:
            return error
