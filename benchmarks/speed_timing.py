"""How speed.py times a contender. As a script, it times the release of the package that is on the path."""

import itertools
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

Job = SimpleNamespace
Figures = dict[str, Any]
CaptionFiles = Callable[[Iterable[str], int], Iterator[Any]]

BUSY_ROUNDS = 3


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


def measure(job: Job, caption_files: CaptionFiles) -> tuple[Figures, list[Any]]:
    """From JPEG file to text: the first caption, single photos, and then the rate in batches."""
    results: list[Any] = []

    def run(files: list[str]) -> None:
        results[:] = caption_files(files, job.batch_size)
        if failures := [result for result in results if not hasattr(result, "text")]:
            raise SystemExit(failures[0].error)

    if job.singles:
        run(job.photos[:1])
    figures = {"cold_start": time.time() - job.started} if job.trained else {}
    singles = [seconds_for(partial(run, [file])) for file in photos(job, job.singles)]
    if job.device != "cpu" and torch.accelerator.is_available():
        run(photos(job, min(job.count, job.batch_size)))  # a GPU picks its kernels for each new shape
    figures |= timed_rounds(job, partial(run, photos(job, job.count)), job.count)
    figures["latency"] = statistics.median(singles or [job.count / figures["rate"]])
    if job.busy:
        figures["busy_share"] = _busy_share(partial(run, photos(job, job.busy)))
    return figures, results


def timed_rounds(job: Job, work: Callable[[], Any], count: int) -> Figures:
    """The rate in each round, of `count` photos. It waits for its turn as speed_turns.py expects."""
    rates = []
    for _ in range(job.rounds):
        input("\n")
        rates.append(count / seconds_for(work))
    input("\n")  # the others finish their last round first
    return {"rates": rates, "rate": statistics.median(rates)}


def _busy_share(work: Callable[[], Any]) -> float:
    shares = []
    for _ in range(BUSY_ROUNDS):
        idle = seconds_for(work)
        with _busy_process():
            shares.append(idle / seconds_for(work))
    return statistics.median(shares)


@contextmanager
def _busy_process() -> Iterator[None]:
    spin = "import time\nend = time.time() + 600\nwhile time.time() < end: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            yield
        finally:
            process.kill()


def peak_memory() -> Figures:
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    on_gpu = {"gpu_memory": torch.cuda.max_memory_allocated() / 1e9} if torch.cuda.is_initialized() else {}
    return {"memory": resident / 1e9, **on_gpu}


if __name__ == "__main__":
    import ego_captioning

    settings = Job(**json.loads(sys.argv[1]))
    if not ego_captioning.__file__.startswith(settings.source):
        raise SystemExit(f"{settings.source} has no ego_captioning")
    captioner = ego_captioning.Captioner.load(device=settings.device)
    print(json.dumps(measure(settings, captioner.caption_files)[0] | peak_memory()))
