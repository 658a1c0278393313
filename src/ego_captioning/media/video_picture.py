"""A video's frame as a player shows it: square pixels, upright, and HDR brought into the ordinary range."""

import struct
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    import av

# Code points of ITU-T H.273.
_PQ, _HLG = 16, 18
_BT709_PRIMARIES = 1
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_WHITE_NITS = 203  # of paper or a wall, by ITU-R BT.2408
_KNEE = 0.5  # light below this share of white stays as it is
_DISPLAY_GAMMA = 2.4

_TURN = Image.Transpose
# By the signs of a display matrix's a, b, c and d, which send (x, y) to (ax + cy, bx + dy).
_TRANSPOSITIONS = {
    (-1, 0, 0, 1): _TURN.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): _TURN.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): _TURN.ROTATE_180,
    (0, -1, 1, 0): _TURN.ROTATE_90,
    (0, 1, -1, 0): _TURN.ROTATE_270,
    (0, 1, 1, 0): _TURN.TRANSPOSE,
    (0, -1, -1, 0): _TURN.TRANSVERSE,
}


def as_displayed(frame: "av.VideoFrame", stream: "av.VideoStream") -> Image.Image:
    width = round(frame.width * (stream.sample_aspect_ratio or 1))
    codec = stream.codec_context  # in PyAV 15, a frame does not tell its colours
    if codec.color_trc in (_PQ, _HLG):
        signal = frame.to_ndarray(width=width, height=frame.height, format="rgb48le")
        image = _tone_mapped(_light(signal, codec.color_trc), codec.color_primaries)
    else:
        image = frame.to_image(width=width, height=frame.height)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return image
    a, b, _, c, d = np.sign(struct.unpack_from("5i", bytes(matrix))).tolist()
    if (a, b, c, d) in _TRANSPOSITIONS:
        return image.transpose(_TRANSPOSITIONS[a, b, c, d])
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """What a reference display emits for 16-bit values, by ITU-R BT.2100, with white at 1."""
    levels = np.linspace(0, 1, 2**16, dtype=np.float32)
    if transfer == _PQ:
        root = levels ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.15930176)
        return (nits / _WHITE_NITS)[signal]
    bright = (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(levels <= 0.5, levels**2 / 3, bright)[signal]
    return scene * (1000 / _WHITE_NITS * (scene @ _BT2020_LUMINANCE) ** 0.2)[..., None]


def _tone_mapped(light: np.ndarray, primaries: int) -> Image.Image:
    """Reinhard's curve fits the light between the knee and the frame's highlights under white.

    FFmpeg's scaler can do this too, but takes seconds to prepare for each video.
    """
    highlights = float(np.percentile(light[::4, ::4] @ _BT2020_LUMINANCE, 99))
    if primaries != _BT709_PRIMARIES:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    strongest = np.maximum(light.max(axis=-1), _KNEE)
    above = (strongest - _KNEE) / (1 - _KNEE)
    peak = max((highlights - _KNEE) / (1 - _KNEE), 1)
    fitted = _KNEE + (1 - _KNEE) * above * (1 + above / peak**2) / (1 + above)
    shown = np.minimum(light * (fitted / strongest)[..., None], 1) ** (1 / _DISPLAY_GAMMA)
    return Image.fromarray(np.rint(255 * shown).astype(np.uint8))
