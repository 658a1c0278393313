"""Speed and memory of captioning and training, beside peers, in one run.

    python benchmarks/speed.py [SECTION...] [--photos FOLDER] [--release CLONE] [--json FILE]

Sections: starter, starters, peers and paper run by default. The others are scaling, training, and
accuracy, which needs --data.
A section's contenders take turns for several rounds. A figure is the rounds' median, with their range
in brackets. Use an idle machine with 12 GB of memory.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

from speed_turns import Figures, Job, in_turns, median_and_range, rate_ratios

from ego_captioning.checkpoints.starter_table import STARTERS
from ego_captioning.media.finding import find_files

PEER = "HuggingFaceTB/SmolVLM-500M-Instruct"
PAPER_TOKENS = 12
COLUMNS = {
    "rate": ("Photos/s", "{:.3g}"),
    "latency": ("One photo, s", "{:.3g}"),
    "busy_share": ("Beside a busy process", "{:.0%}"),
    "cold_start": ("Cold start, s", "{:.1f}"),
    "memory": ("Peak memory, GB", "{:.2f}"),
    "gpu_memory": ("GPU memory, GB", "{:.2f}"),
    "tokens": ("Tokens", "{:.1f}"),
    "cider": ("CIDEr", "{:.1f}"),
    "changed_by_batch": ("Changed by the batch", "{}"),
}


class Bench:
    def __init__(self, arguments: argparse.Namespace, photos: list[str]) -> None:
        self.arguments, self.photos = arguments, photos
        self.results: dict[str, Figures] = {}

    def job(self, name: str, contender: str, count: int = 1, **settings: Any) -> Job:
        """A contender that gets `count` photos in each round, times --scale."""
        count = max(1, round(count * self.arguments.scale))
        job = {
            **{"name": name, "contender": contender, "count": count, "batch_size": min(16, count)},
            **{"model": self.arguments.model, "device": self.arguments.device, "precision": "auto"},
            **{"photos": self.photos, "trained": contender == "checkpoint", "singles": 3, "busy": 0},
            **{"rounds": self.arguments.rounds, **settings},
        }
        return job | {"busy": min(job["busy"], count)}

    def run(self, *jobs: Job) -> list[Figures]:
        results = [
            figures | {"count": job["count"]} for job, figures in zip(jobs, in_turns(*jobs), strict=True)
        ]
        self.results.update(
            {figures["name"]: figures for figures in results if figures["name"] not in self.results}
        )
        return results

    def fast_path(self, count: int = 48, **settings: Any) -> Job:
        return self.job("Starter", "checkpoint", count, as_command=True, **settings)


def starter(bench: Bench) -> None:
    jobs = [
        bench.job("Its backbone alone, on the fast path", "backbone", 96),
        bench.fast_path(160, busy=48),
        bench.job("Its backbone alone, in PyTorch's float32", "backbone", 16, precision="float32"),
        bench.job("Starter, float32", "checkpoint", 16, precision="float32", busy=8, as_command=True),
    ]
    if clone := bench.arguments.release:
        source = str(clone.resolve() / "src")
        jobs.insert(2, bench.job("The release's starter", "release", 48, source=source, busy=16))
    floor, fast, *others = bench.run(*jobs)
    table(fast, floor, *others)
    compare(fast, *others)
    outside = [1 - ratio for ratio in rate_ratios(fast, floor)]
    print(f"- Time outside the backbone: {median_and_range(outside, '{:.0%}')}")
    print(f"- Beside one busy process: {fast['busy_share']:.0%} of the idle rate")


def starters(bench: Bench) -> None:
    jobs = [
        bench.job(name, "checkpoint", 16 if "large" in name else 48, model=name, singles=2, as_command=True)
        for name in other_starters(bench)
    ]
    results = bench.run(bench.fast_path(), *jobs)
    table(*results)
    compare(*results)


def other_starters(bench: Bench) -> list[str]:
    return [name for name in STARTERS if name.startswith("egoformer") and name != bench.arguments.model]


def peers(bench: Bench) -> None:
    name = bench.arguments.peer
    (sample,) = (
        [bench.results["Starter"]] if "Starter" in bench.results else bench.run(bench.fast_path(rounds=1))
    )
    length = {"tokens": round(sample["tokens"]), "beams": sample["beams"]}
    results = bench.run(
        bench.fast_path(),
        bench.job(name.split("/")[-1], "checkpoint", 8, model=name, singles=1),
        bench.job("ViT-B with GPT-2, random weights", "vit_gpt2", 16, singles=1, **length),
    )
    table(*results)
    compare(*results)


def scaling(bench: Bench) -> None:
    few, many = bench.run(
        bench.fast_path(96, rounds=1), bench.fast_path(480, rounds=1) | {"name": "Five times the photos"}
    )
    table(few, many)
    seconds = [figures["count"] / figures["rate"] for figures in (few, many)]
    print(
        f"- {many['count']} photos against {few['count']}: {seconds[1] / seconds[0]:.1f} times the time, "
        f"{many['memory'] / few['memory']:.2f} times the memory"
    )


def paper(bench: Bench) -> None:
    for name, beams, count, authors_count in (("EgoFormer", 1, 96, 1), ("PureT", 5, 48, 4)):
        fast = {"kind": name.lower(), "beams": beams, "tokens": PAPER_TOKENS, "singles": 1}
        exact = fast | {"precision": "float32"}
        theirs = exact | {"batch_size": 1 if name == "EgoFormer" else 16}
        results = bench.run(
            bench.job(f"Paper-size {name}", "paper", count, **fast),
            bench.job(f"{name} the authors' way", "paper_as_authors", authors_count, **theirs),
            bench.job(f"Paper-size {name}, float32", "paper", count // 12, **exact),
        )
        table(*results)
        compare(*results)
        print(f"- Random weights, {PAPER_TOKENS} tokens, beams: {beams}")


def training(bench: Bench) -> None:
    recipe = bench.arguments.recipe
    cached, uncached = bench.run(
        bench.job("Training from cached features", "training", 96, recipe=recipe, cached=True),
        bench.job("Training without the cache", "training", 96, recipe=recipe, cached=False),
    )
    table(cached, uncached)
    print(f"- The cache makes an epoch {cached['rate'] / uncached['rate']:.1f} times as fast")
    print(f"- {recipe}, 16 photos a step, five captions a photo")


def accuracy(bench: Bench) -> None:
    fast, exact = bench.run(
        bench.job("Fast path", "accuracy", data=bench.arguments.data),
        bench.job("Exact path", "accuracy", data=bench.arguments.data, precision="float32"),
    )
    table(fast, exact)
    same = sum(one == other for one, other in zip(fast["texts"], exact["texts"], strict=True))
    print(f"- The fast path changes CIDEr by {fast['cider'] - exact['cider']:+.2f}")
    print(f"- {same} of {len(fast['texts'])} validation captions are the same")


def table(*rows: Figures) -> None:
    columns = {key: column for key, column in COLUMNS.items() if any(key in row for row in rows)}
    print(f"\n| | {' | '.join(title for title, _ in columns.values())} |\n|---|{'---:|' * len(columns)}")
    for row in rows:
        cells = (form.format(row[key]) if key in row else "" for key, (_, form) in columns.items())
        print(f"| {row['name']} | {' | '.join(cells)} |")
    print(flush=True)


def compare(ours: Figures, *others: Figures) -> None:
    for other in others:
        print(f"- Against {other['name']}: {median_and_range(rate_ratios(ours, other))} times the rate")


def made_up_photos(folder: Path) -> list[str]:
    """The sample photo at 5 megapixels, with a sensor's noise, since smooth JPEGs decode too quickly."""
    import numpy as np
    from PIL import Image

    from ego_captioning.cli.photo_options import sample_photo

    pixels = np.asarray(Image.open(sample_photo()).resize((2592, 1936)))
    noisy = pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / "photo.jpg", quality=90)
    return [str(folder / "photo.jpg")]


USUAL = (starter, starters, peers, paper)
SECTIONS = {section.__name__: section for section in (*USUAL, scaling, training, accuracy)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    parser.add_argument("--photos", help="a folder of 5-megapixel JPEGs (default: a made-up one)")
    parser.add_argument("--data", help="a data set with a validation split, for the accuracy section")
    parser.add_argument(
        "--release", type=Path, metavar="CLONE", help="a clone at an earlier release, to beat"
    )
    parser.add_argument("--model", default="egoformer", help="in the starter's place")
    parser.add_argument("--peer", default=PEER, help="in SmolVLM's place")
    parser.add_argument("--recipe", default="egoformer-starter", help="for the training section")
    parser.add_argument("--device", help="default: the GPU if there is one")
    parser.add_argument(
        "--scale", type=float, default=1, help="times as many photos; 10 steadies a GPU's figures"
    )
    parser.add_argument("--rounds", type=int, default=5, help="how many turns each contender gets")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement here")
    arguments = parser.parse_args()
    chosen = arguments.sections or [x.__name__ for x in (*USUAL, *([accuracy] if arguments.data else []))]
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"no section {unknown.pop()}: choose among {', '.join(SECTIONS)}")
    if "accuracy" in chosen and not arguments.data:
        parser.error("the accuracy section needs --data")

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        found = [str(path) for path in find_files(arguments.photos)][:64] if arguments.photos else None
        if found == []:
            parser.error(f"no photos in {arguments.photos}")
        bench = Bench(arguments, found or made_up_photos(Path(folder)))
        models = [arguments.model, *([arguments.peer] if "peers" in chosen else [])]
        models += other_starters(bench) if "starters" in chosen else []
        print(bench.run(bench.job("Downloads", "download", models=models))[0]["hardware"])
        for name in chosen:
            print(f"\n## {name}")
            SECTIONS[name](bench)
            if arguments.json:
                arguments.json.write_text(json.dumps({"version": 1, "results": bench.results}, indent=2))
    print(f"\nThe run took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
