"""Rebuilds the synthetic checkpoints and inputs that the authors' code was run on."""

import json
import math
import zlib

import numpy as np
import torch


def synthetic_state(shared, name):
    state = {}
    for key, rule in json.loads((shared / "parity" / f"{name}.manifest.json").read_text())["tensors"].items():
        if rule["fill"] == "computed":
            state[key] = torch.zeros(rule["shape"])
            continue
        values = (
            np.random.RandomState(zlib.crc32(key.encode())).standard_normal(rule["shape"]).astype(np.float32)
        )
        values = np.abs(values) if rule["fill"] == "abs_normal" else values
        values = values * np.float32(rule["scale"]) + np.float32(rule["offset"])
        for index, amount in rule.get("add", []):
            values[index] += amount
        state[key] = torch.from_numpy(values)
    return state


def synthetic_pixels(seed, height, width, pad_to=None):
    """Returns pixel_values and pixel_mask."""
    random = np.random.RandomState(seed)
    colour = random.standard_normal((3, 1, 1))
    blocks = random.standard_normal((3, math.ceil(height / 32), math.ceil(width / 32)))
    noise = random.standard_normal((3, height, width))
    image = 0.5 * colour + 0.5 * blocks.repeat(32, 1).repeat(32, 2)[:, :height, :width] + 0.25 * noise
    pixels = torch.zeros(1, 3, *(pad_to or (height, width)))
    pixels[0, :, :height, :width] = torch.from_numpy(image)
    mask = torch.zeros_like(pixels[:, 0], dtype=torch.bool)
    mask[:, :height, :width] = True
    return pixels, mask
