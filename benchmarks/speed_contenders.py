"""The contenders of speed.py, which runs this file once for each: settings in, measurements out, as JSON."""

import copy
import itertools
import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from speed_timing import Figures, Job, measure, now, peak_memory, photos, timed_rounds

import ego_captioning
from ego_captioning.inference.batching import caption_in_batches
from ego_captioning.inference.captioner import Captioner
from ego_captioning.inference.int8_backbone import uses_int8
from ego_captioning.inference.precision import choose_backbone_dtype, choose_device, choose_dtype, speed_up
from ego_captioning.inference.results import Caption
from ego_captioning.models.backbone import Backbone
from ego_captioning.models.image_processing_captioner import CaptionImageProcessor
from ego_captioning.models.photo_reader import read_photo
from ego_captioning.models.tokenization_words import tokenizer_from_puret_words

AUTHORS_POSITIONS = 128


def download(job: Job) -> Figures:
    """Not timed: afterwards the others start from the disk, with their backbones converted."""
    for name in job.models:
        _load(name, job)
    return {}


def _load(name: str, job: Job) -> Captioner:
    captioner = Captioner.load(name, device=job.device, precision=job.precision)
    if captioner.model.config.model_type in ("idefics3", "smolvlm"):
        _speed_up_smolvlm(captioner.model.model.vision_model, job)
    return captioner


def _speed_up_smolvlm(tower: Any, job: Job) -> None:
    """Its image tower is a SigLIP, and with no splitting each photo fills it."""
    import transformers as hf

    if choose_backbone_dtype(job.precision, choose_device(job.device)) != torch.int8:
        return
    fields = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "image_size")
    config = hf.SiglipVisionConfig(
        **{name: getattr(tower.config, name) for name in (*fields, "patch_size")}, vision_use_head=False
    )
    siglip = hf.SiglipVisionModel(config)
    siglip.load_state_dict(tower.state_dict())
    _put_in_int8(tower, siglip)


def _put_in_int8(tower: Any, float32: Any) -> None:
    """Gives a peer's image tower the runtime that ours have."""
    from transformers.modeling_outputs import BaseModelOutputWithPooling

    fast = Backbone("the peer's image tower", float32.config.to_diff_dict(), float32).eval()
    speed_up(fast, torch.int8, float32.config.image_size)
    if not uses_int8(fast):
        raise SystemExit("the peer's image tower cannot run in int8")

    def forward(pixel_values: torch.Tensor, **_: Any) -> BaseModelOutputWithPooling:
        grid, class_tokens, _pooled = fast(pixel_values)
        return BaseModelOutputWithPooling(
            last_hidden_state=torch.cat([class_tokens, grid.flatten(1, 2)], dim=1)
        )

    tower.forward = forward


def checkpoint(job: Job) -> Figures:
    captioner = _load(job.model, job)
    figures, captions = measure(job, captioner.caption_files)
    tokenize = partial(captioner.processor.tokenizer.encode, add_special_tokens=False)
    figures["tokens"] = statistics.mean(len(tokenize(caption.text)) + 1 for caption in captions)
    figures["beams"] = captioner.model.generation_config.num_beams or 1
    return figures


def backbone(job: Job) -> Figures:
    """From pixels that are ready on the device: no decoding and no resizing."""
    captioner = Captioner.load(job.model, device=job.device, precision=job.precision)
    pixels = captioner.processor(images=photos(job, job.batch_size), return_tensors="pt").to(captioner.device)
    extract = torch.inference_mode()(captioner.model.extract_features)
    warm_up = 2 if captioner.device.type == "cpu" else job.batch_size
    extract(**{name: values[:warm_up] for name, values in pixels.items()})
    passes = max(1, job.count // job.batch_size)
    return timed_rounds(job, lambda: [extract(**pixels) for _ in range(passes)], passes * job.batch_size)


def vit_gpt2(job: Job) -> Figures:
    """Random weights. It gets our reader, our threads, our runtime and our choice of half precision."""
    import transformers as hf

    device = choose_device(job.device)
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(hf.ViTConfig(), hf.GPT2Config())
    model = hf.VisionEncoderDecoderModel(config).eval()
    if choose_backbone_dtype(job.precision, device) == torch.int8:
        _put_in_int8(model.encoder, copy.deepcopy(model.encoder))
    model.to(device, choose_dtype(job.precision, device))
    resize, end = CaptionImageProcessor(224, resample=2), config.decoder.eos_token_id
    length = {"min_new_tokens": job.tokens, "max_new_tokens": job.tokens, "num_beams": job.beams}

    def prepare(file: Any) -> torch.Tensor:
        return resize(read_photo(file, at_least=448), return_tensors="pt")["pixel_values"]

    def caption(batch: list[torch.Tensor]) -> list[Caption]:
        pixels = torch.cat(batch).to(device, model.dtype)
        return _unread(model.generate(pixels, decoder_start_token_id=end, pad_token_id=end, **length))

    return measure(job, lambda files, size: caption_in_batches(files, prepare, caption, size))[0]


def paper(job: Job) -> Figures:
    return measure(job, _paper_captioner(job).caption_files)[0]


def paper_as_authors(job: Job) -> Figures:
    """Our models, driven as the authors' scripts drive theirs."""
    captioner = _paper_captioner(job)
    model, device = captioner.model, captioner.device

    @torch.inference_mode()
    def caption_files(files: Iterable[str], batch_size: int) -> Iterator[Caption]:
        files = iter(files)
        while batch := list(itertools.islice(files, batch_size)):
            inputs = captioner.processor(images=batch, return_tensors="pt").to(device)
            if job.kind == "puret":
                yield from _unread(model.generate(**inputs, use_cache=False))
                continue
            # Both backbones, the encoder and all 128 positions of the decoder, for every token.
            ids = torch.full((len(batch), AUTHORS_POSITIONS), model.config.bos_token_id, device=device)
            for step in range(job.tokens):
                ids[:, step + 1] = model(**inputs, decoder_input_ids=ids).logits[:, step].argmax(-1)
            yield from _unread(ids)

    return measure(job, caption_files)[0]


def _paper_captioner(job: Job) -> Captioner:
    """Random weights, and captions of exactly `job.tokens` tokens."""
    if job.kind == "puret":
        model = ego_captioning.PureTForConditionalGeneration(ego_captioning.PureTConfig())
        images = CaptionImageProcessor(384)
    else:
        model = ego_captioning.EgoFormerForConditionalGeneration(ego_captioning.EgoFormerConfig())
        images = CaptionImageProcessor(299, keep_aspect_ratio=True, context_size=224)
    length = job.tokens + 1
    model.generation_config.update(min_length=length, max_length=length, num_beams=job.beams)
    tokenizer = tokenizer_from_puret_words([f"w{index}" for index in range(1, model.config.vocab_size)])
    processor = ego_captioning.CaptionProcessor(images, tokenizer)
    return Captioner(model, processor, device=job.device, precision=job.precision)


def _unread(ids: torch.Tensor) -> list[Caption]:
    return [Caption("", str(row), 0.0) for row in ids.tolist()]


def training(job: Job) -> Figures:
    """The real loop, timed from its first step to its last: no start-up, checkpoint or validation."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    from ego_captioning.train.run import train

    steps: list[float] = []
    register_optimizer_step_post_hook(lambda *_: steps.append(now()))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EGO_CAPTIONING_CACHE"] = f"{folder}/cache"
        if job.device == "cpu":
            os.environ["ACCELERATE_USE_CPU"] = "1"
        _write_training_set(Path(folder), job.photos, max(2, job.count // 16) * 16)
        settings = (
            f"epochs=1 batch_size=16 cache_features={job.cached} sentences.files=[] photos.blank_frames=0"
        )
        train(job.recipe, [f"data={folder}/train.csv", f"output={folder}/run", *settings.split()])
    return {"rate": 16 * (len(steps) - 1) / (steps[-1] - steps[0])}


def _write_training_set(folder: Path, files: list[str], count: int) -> None:
    """Photos of COCO's size that all differ, each with five captions of eleven made-up words."""
    chance, rows = random.Random(0), ["image,caption"]
    originals = [read_photo(file, at_least=640).resize((640, 480)) for file in files[:8]]
    for index in range(count):
        originals[index % len(originals)].rotate(chance.uniform(0, 360)).save(folder / f"{index}.jpg")
        for _ in range(5):
            rows.append(f"{index}.jpg,{' '.join(f'w{chance.randrange(2000)}' for _ in range(11))}")
    (folder / "train.csv").write_text("\n".join(rows))


def accuracy(job: Job) -> Figures:
    from ego_captioning.data.references import read_references
    from ego_captioning.metrics.scoring import score_captions

    references = read_references(job.data, "validation")
    captioner = Captioner.load(job.model, device=job.device, precision=job.precision)
    texts = [caption.text for caption in captioner.caption_files([row.photo for row in references])]
    cider = 100 * score_captions(texts, [row.captions for row in references]).corpus["cider"]
    # Other neighbours and another batch size, for the first photos.
    again = [caption.text for caption in captioner.caption_files([x.photo for x in references[:24]][::-1], 5)]
    changed = sum(one != other for one, other in zip(texts, reversed(again), strict=False))
    return {"cider": cider, "texts": texts, "changed_by_batch": f"{changed} of {len(again)}"}


def hardware(job: Job) -> str:
    device = choose_device(job.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    name = torch.cpu.get_capabilities().get("cpu_name", name) if device.type == "cpu" else name
    fast = str(choose_backbone_dtype("auto", device)).removeprefix("torch.")
    return f"{name}, {torch.get_num_threads()} threads, fast path in {fast}, torch {torch.__version__}"


if __name__ == "__main__":
    settings = Job(**json.loads(sys.argv[1]))
    torch.manual_seed(0)
    contenders = [download, checkpoint, backbone, vit_gpt2, paper, paper_as_authors, training, accuracy]
    result = {contender.__name__: contender for contender in contenders}[settings.contender](settings)
    print(json.dumps(result | peak_memory() | {"hardware": hardware(settings)}))
