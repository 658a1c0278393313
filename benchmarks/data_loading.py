"""Time and memory to open a data set of COCO's size, beside `json.load` and `datasets`' JSON loader.

    python benchmarks/data_loading.py [--images 123287]

The annotations are synthetic and the photos are empty files: opening a data set decodes none of them.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

WORDS = [
    "a",
    "the",
    "man",
    "woman",
    "dog",
    "cat",
    "table",
    "street",
    "red",
    "small",
    "sitting",
    "standing",
    "holding",
    "near",
    "with",
    "on",
    "of",
    "two",
]
# Each runs in a process of its own, imports included, and prints its number of rows.
READERS = {
    "ego_captioning.load_dataset": (
        "import ego_captioning; n = sum(ego_captioning.load_dataset(path).num_rows.values())"
    ),
    "json.load (parsing only)": "import json; n = len(json.load(open(path))['images'])",
    "datasets.load_dataset('json')": (
        "import datasets; n = len(datasets.load_dataset('json', data_files=path, field='images')['train'])"
    ),
}
MEASURED = """
import resource, sys, time
path, start = sys.argv[1], time.perf_counter()
{reader}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(n, time.perf_counter() - start, time.process_time(), peak)
"""


def photos(count: int) -> Iterator[tuple[int, str, list[str]]]:
    words = random.Random(0)
    for number in range(count):
        captions = [" ".join(words.choices(WORDS, k=11)).capitalize() + "." for _ in range(5)]
        yield number, f"COCO_train2014_{number:012d}.jpg", captions


def write_annotations(folder: Path, count: int) -> None:
    (folder / "train2014").mkdir()
    images, annotations, karpathy = [], [], []
    with (folder / "captions.csv").open("w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["file", "caption"])
        for number, name, captions in photos(count):
            (folder / "train2014" / name).touch()
            rows.writerows([f"train2014/{name}", caption] for caption in captions)
            numbered = list(enumerate(captions, 5 * number))
            images.append({"id": number, "file_name": name, "width": 640, "height": 480, "license": 1})
            annotations += [{"id": at, "image_id": number, "caption": text} for at, text in numbered]
            sentences = [
                {"tokens": t[:-1].lower().split(), "raw": t, "imgid": number, "sentid": at}
                for at, t in numbered
            ]
            split = {0: "val", 1: "test", 2: "restval"}.get(number % 25, "train")
            entry = {"filepath": "train2014", "filename": name, "cocoid": number, "split": split}
            karpathy.append(json.dumps({**entry, "sentences": sentences}))
    (folder / "captions_train2014.json").write_text(
        json.dumps({"images": images, "annotations": annotations})
    )
    (folder / "dataset_coco.json").write_text(f'{{"dataset": "coco", "images": [{", ".join(karpathy)}]}}')


def measure(reader: str, path: Path, count: int) -> tuple[float, float, float]:
    quiet = {
        "HF_HOME": str(path.parent / ".hf"),
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    }
    command = [sys.executable, "-c", MEASURED.format(reader=READERS[reader]), str(path)]
    output = subprocess.run(command, env=os.environ | quiet, check=True, stdout=subprocess.PIPE, text=True)
    rows, seconds, cpu_seconds, peak = map(float, output.stdout.split())
    if rows != count:
        raise SystemExit(f"{reader} read {rows:.0f} of {count} rows from {path.name}")
    return seconds, cpu_seconds, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=123_287)
    count = parser.parse_args().images
    ours, parsing, peer = READERS
    cases = {
        "dataset_coco.json": [parsing, peer, ours],
        "captions_train2014.json": [parsing, ours],
        "captions.csv": [ours],
    }
    with tempfile.TemporaryDirectory() as folder:
        # A child starts with its parent's peak memory, so the parent must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_annotations, Path(folder), count).result()
        print(
            "| File | Reader | Wall s | CPU s | Peak MB | CPU against json.load |\n|---|---|--:|--:|--:|--:|"
        )
        for name, readers in cases.items():
            path = Path(folder, name)
            results = {reader: measure(reader, path, count) for reader in readers}
            for reader, (seconds, cpu, peak) in results.items():
                ratio = f"{cpu / results[parsing][1]:.1f}×" if parsing in results else ""
                file = f"{name}, {path.stat().st_size / 1e6:.0f} MB"
                print(f"| {file} | {reader} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
