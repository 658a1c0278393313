"""Photos to pixel tensors. Resizing is Pillow's, on 8-bit RGB, as in the authors' code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import BaseImageProcessor, BatchFeature
from transformers.image_transforms import to_pil_image

from .photo_reader import read_photo


class CaptionImageProcessor(BaseImageProcessor):
    """
    Args:
        image_size: The side of the square that photos are resized to.
        keep_aspect_ratio: Make only the longer side `image_size`; a batch is then padded and masked.
        resample: A Pillow filter: 3 is bicubic, 2 bilinear.
        context_size: The side of a second, square copy for EgoFormer's context backbone, if it has one.
    """

    def __init__(
        self,
        image_size: int = 224,
        keep_aspect_ratio: bool = False,
        resample: int = 3,
        image_mean: Sequence[float] = (0.5, 0.5, 0.5),
        image_std: Sequence[float] = (0.5, 0.5, 0.5),
        context_size: int | None = None,
        context_resample: int = 2,
        context_mean: Sequence[float] = (0.5, 0.5, 0.5),
        context_std: Sequence[float] = (0.5, 0.5, 0.5),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.image_size, self.keep_aspect_ratio, self.resample = image_size, keep_aspect_ratio, int(resample)
        self.image_mean, self.image_std = list(image_mean), list(image_std)
        self.context_size, self.context_resample = context_size, int(context_resample)
        self.context_mean, self.context_std = list(context_mean), list(context_std)

    @property
    def settings(self) -> dict[str, Any]:
        """All that decides the pixels."""
        names = ["image_size", "keep_aspect_ratio", "resample", "image_mean", "image_std"]
        if self.context_size:
            names += ["context_size", "context_resample", "context_mean", "context_std"]
        return {name: getattr(self, name) for name in names}

    @property
    def largest_side(self) -> int:
        return max(self.image_size, self.context_size or 0)

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        if self._auto_class is None:  # the installed package saves no code for it to point to
            fields.pop("auto_map", None)
        return fields

    def preprocess(self, images: Any, return_tensors: str | None = None) -> BatchFeature:
        """Takes paths, bytes, PIL images or arrays, alone or in a list."""
        photos = [_as_photo(image) for image in _flatten(images)]
        if not photos:
            raise ValueError("no photos were given")
        resized = [photo.resize(self._target_size(*photo.size), self.resample) for photo in photos]
        height, width = max(photo.height for photo in resized), max(photo.width for photo in resized)
        pixels = np.zeros((len(photos), 3, height, width), dtype=np.float32)
        mask = np.zeros((len(photos), height, width), dtype=bool)
        for index, photo in enumerate(resized):
            pixels[index, :, : photo.height, : photo.width] = _normalise(
                photo, self.image_mean, self.image_std
            )
            mask[index, : photo.height, : photo.width] = True

        data = {"pixel_values": pixels} | ({"pixel_mask": mask} if self.keep_aspect_ratio else {})
        if side := self.context_size:
            squares = (photo.resize((side, side), self.context_resample) for photo in photos)
            data["context_pixel_values"] = np.stack(
                [_normalise(x, self.context_mean, self.context_std) for x in squares]
            )
        return BatchFeature(data, tensor_type=return_tensors)

    def _target_size(self, width: int, height: int) -> tuple[int, int]:
        if not self.keep_aspect_ratio:
            return self.image_size, self.image_size
        scale = self.image_size / max(width, height)  # truncated as the authors do, so 299 can become 298
        return max(1, int(width * scale)), max(1, int(height * scale))


def _flatten(images: Any) -> list[Any]:
    if isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4:
        return [image for item in images for image in _flatten(item)]
    return [images]


def _as_photo(image: Any) -> Image.Image:
    return read_photo(to_pil_image(image) if isinstance(image, np.ndarray | torch.Tensor) else image)


def _normalise(photo: Image.Image, mean: Sequence[float], std: Sequence[float]) -> np.ndarray:
    pixels = np.asarray(photo).transpose(2, 0, 1).astype(np.float32, order="C") / 255
    return (pixels - np.array(mean, np.float32)[:, None, None]) / np.array(std, np.float32)[:, None, None]
