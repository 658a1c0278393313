"""Captions photos with an exported model. It needs onnxruntime, pillow and tokenizers, and no torch."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import, which is an event already

import numpy as np
import onnxruntime
from PIL import Image
from tokenizers import Tokenizer

from ego_captioning.models.caption_choice import Limits, best_captions
from ego_captioning.models.caption_evidence import Evidence, Rater
from ego_captioning.models.photo_pixels import normalised, target_size
from ego_captioning.models.photo_reader import PhotoSource, read_photo
from ego_captioning.models.sentence_index import SentenceIndex, Words
from ego_captioning.onnx_export.search import Search

FORMAT_VERSION = 1

Arrays = Mapping[str, np.ndarray]


class OnnxCaptioner:
    """Call it with a photo's path, bytes or image. `session_options` go to `InferenceSession`."""

    def __init__(self, folder: str | Path, **session_options: object) -> None:
        folder = Path(folder)
        self.stored = json.loads((folder / "captioner.json").read_text("utf-8"))
        if (version := self.stored["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"{folder} has format {version}: run it with the code in that folder")
        self.settings = SimpleNamespace(**self.stored["generation"])
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # Without transformers to hold it back, pip installs tokenizers 1, which decodes only once compiled.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        # This library reports its use to its maker unless told not to.
        onnxruntime.disable_telemetry_events()
        self.sessions = {
            name: onnxruntime.InferenceSession(folder / f"{name}.onnx", **session_options)
            for name in ("encoder", "decoder", *["verifier"] * self.settings.verify)
        }
        with np.load(folder / "tables.npz") as tables:
            self.search = Search(self.settings, tables.get("phrase_bits"))
            if self.settings.verify:
                sentences = (tables[name].tolist() for name in ("tokens", "parents"))
                self.index = SentenceIndex(next(sentences), next(sentences), self.stored["word_classes"])

    def __call__(self, photo: PhotoSource) -> str:
        encoded = self.encode(photo)
        captions = self.search(lambda words: self.log_probabilities(encoded, words)[-1])
        if self.settings.verify:
            rater = _OnnxRater(self, encoded, self.index, encoded["cosines"])
            (captions,) = best_captions(
                rater, [captions], [()], Limits.of(self.settings, 1), 1, self.settings
            )
        text = self.tokenizer.decode(list(captions[0]), skip_special_tokens=True)
        if self.stored["clean_up_spaces"]:
            text = re.sub(r" ([.?!,]|n't|'m|'s|'ve|'re)", r"\1", text.replace(" ' ", "'"))
        return (
            re.sub(r"^\w|\bi\b", lambda letter: letter[0].upper(), text)
            if self.stored["capitalise"]
            else text
        )

    def encode(self, source: PhotoSource) -> Arrays:
        photo, images = read_photo(source), self.stored["images"]
        size = target_size(photo.size, images["image_size"], images["keep_aspect_ratio"])
        inputs = {
            "pixel_values": _pixels(
                photo, size, images["resample"], images["image_mean"], images["image_std"]
            )
        }
        if side := images.get("context_size"):
            scaling = images["context_mean"], images["context_std"]
            inputs["context_pixel_values"] = _pixels(
                photo, (side, side), images["context_resample"], *scaling
            )
        return self.run("encoder", inputs)

    def log_probabilities(self, encoded: Arrays, words: Words) -> np.ndarray:
        """Of the token after the start and after each word: (words + 1, vocabulary)."""
        ids = [self.settings.decoder_start_token_id, *words]
        length = self.sessions["decoder"].get_inputs()[0].shape[1]  # fixed for an LSTM, which is unrolled
        padding = [0] * (length - len(ids)) if isinstance(length, int) else []
        inputs = {**encoded, "ids": np.array([ids + padding], np.int64)}
        return self.run("decoder", inputs)["log_probabilities"][0, : len(ids)]

    def run(self, graph: str, inputs: Arrays) -> Arrays:
        session = self.sessions[graph]
        outputs = session.run(None, {x.name: inputs[x.name] for x in session.get_inputs()})
        return {x.name: output for x, output in zip(session.get_outputs(), outputs, strict=True)}


def _pixels(
    photo: Image.Image, size: tuple[int, int], resample: int, mean: Sequence[float], std: Sequence[float]
) -> np.ndarray:
    return normalised(photo.resize(size, resample), mean, std)[None]


@dataclass
class _OnnxRater(Rater):
    captioner: OnnxCaptioner
    encoded: Arrays
    index: SentenceIndex
    cosines: np.ndarray

    def log_probabilities(self, captions: Sequence[Sequence[Words]]) -> list[list[np.ndarray]]:
        scored = ((self.captioner.log_probabilities(self.encoded, x[:-1]), x or (0,)) for x in captions[0])
        return [[scores[np.arange(len(scores)), list(caption)] for scores, caption in scored]]

    def verdicts(self, evidence: Evidence[np.ndarray]) -> np.ndarray:
        return self.captioner.run("verifier", evidence._asdict())["verdicts"]
