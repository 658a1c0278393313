"""The contenders of speed.py, which runs this file once for each: settings in, measurements out, as JSON."""

import itertools
import json
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

import ego_captioning
from ego_captioning.inference.batching import caption_in_batches
from ego_captioning.inference.captioner import Captioner
from ego_captioning.inference.precision import choose_backbone_dtype, choose_device, choose_dtype
from ego_captioning.inference.results import Caption
from ego_captioning.models.image_processing_captioner import CaptionImageProcessor
from ego_captioning.models.photo_reader import read_photo
from ego_captioning.models.tokenization_words import tokenizer_from_puret_words

Job = SimpleNamespace
Figures = dict[str, Any]
CaptionFiles = Callable[[Iterable[str], int], Iterator[Any]]

AUTHORS_POSITIONS = 128
SHARE_ROUNDS = 3


def now() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()  # a GPU works on after the call that set it going has returned
    return time.perf_counter()


def seconds_for(work: Callable[[], Any]) -> float:
    start = now()
    work()
    return now() - start


def photos(job: Job, count: int) -> list[str]:
    return list(itertools.islice(itertools.cycle(job.photos), count))


def measure(job: Job, caption_files: CaptionFiles) -> tuple[Figures, list[Caption]]:
    """From JPEG file to text: the first caption, single photos, and then the rate in batches."""
    results: list[Caption] = []

    def run(files: list[str]) -> None:
        results[:] = caption_files(files, job.batch_size)
        if failures := [result for result in results if not isinstance(result, Caption)]:
            raise SystemExit(failures[0].error)

    if job.singles:
        run(job.photos[:1])
    figures = {"cold_start": time.time() - job.started} if job.trained else {}
    singles = [seconds_for(partial(run, [file])) for file in photos(job, job.singles)]
    if choose_device(job.device).type != "cpu":
        run(photos(job, min(job.count, job.batch_size)))  # a GPU picks its kernels for each new shape
    seconds = seconds_for(partial(run, photos(job, job.count)))
    return figures | {
        "rate": job.count / seconds,
        "latency": statistics.median(singles or [seconds]),
    }, results


def download(job: Job) -> Figures:
    """Not timed: afterwards the others start from the disk."""
    for name in job.models:
        Captioner.load(name, device="cpu")
    return {}


def checkpoint(job: Job) -> Figures:
    captioner = Captioner.load(job.model, device=job.device, precision=job.precision)
    figures, captions = measure(job, captioner.caption_files)
    tokenize = partial(captioner.processor.tokenizer.encode, add_special_tokens=False)
    figures["tokens"] = statistics.mean(len(tokenize(caption.text)) + 1 for caption in captions)
    figures["beams"] = captioner.model.generation_config.num_beams or 1
    if job.share:
        figures["outside_backbone"] = _share_outside_backbone(job, captioner)
    return figures


def _share_outside_backbone(job: Job, captioner: Captioner) -> float:
    """The two are timed in turns, so that a machine's changing load falls on both."""
    shares = []
    for _ in range(SHARE_ROUNDS):
        backbone_seconds = job.count / _backbone_rate(job, captioner)
        files = photos(job, job.count)
        shares.append(1 - backbone_seconds / seconds_for(partial(list, captioner.caption_files(files))))
    return statistics.median(shares)


def backbone(job: Job) -> Figures:
    return {
        "rate": _backbone_rate(job, Captioner.load(job.model, device=job.device, precision=job.precision))
    }


@torch.inference_mode()
def _backbone_rate(job: Job, captioner: Captioner) -> float:
    """From pixels that are ready on the device: no decoding and no resizing."""
    pixels = captioner.processor(images=photos(job, job.batch_size), return_tensors="pt").to(captioner.device)
    warm_up = 1 if captioner.device.type == "cpu" else job.batch_size
    captioner.model.extract_features(**{name: values[:warm_up] for name, values in pixels.items()})
    passes = max(1, job.count // job.batch_size)
    seconds = sum(seconds_for(lambda: captioner.model.extract_features(**pixels)) for _ in range(passes))
    return passes * job.batch_size / seconds


def vit_gpt2(job: Job) -> Figures:
    """Random weights. It gets our reader, our threads and our choice of half precision."""
    import transformers as hf

    device = choose_device(job.device)
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(hf.ViTConfig(), hf.GPT2Config())
    model = hf.VisionEncoderDecoderModel(config).to(device, choose_dtype(job.precision, device)).eval()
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


def peak_memory() -> Figures:
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    on_gpu = {"gpu_memory": torch.cuda.max_memory_allocated() / 1e9} if torch.cuda.is_initialized() else {}
    return {"memory": resident / 1e9, **on_gpu}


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
