"""The augmentation of EgoFormer's authors: a quarter turn, colour jitter and a mirror."""

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

_JITTER = (
    (ImageEnhance.Brightness, 0.5, 1.3),
    (ImageEnhance.Contrast, 0.8, 1.5),
    (ImageEnhance.Color, 0.2, 1.5),
)


def augment(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    photo = photo.rotate(90 * int(random.integers(4)), expand=True)
    for index in random.permutation(len(_JITTER)):
        enhancer, least, most = _JITTER[index]
        photo = enhancer(photo).enhance(random.uniform(least, most))
    return ImageOps.mirror(photo) if random.random() < 0.5 else photo
