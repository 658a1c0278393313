"""Runs speed.py's contenders in turns, so that a machine's changing load falls on all of them alike."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
Job = dict[str, Any]


class _Process:
    """A contender. It prints an empty line when it waits for its turn, and its figures last."""

    def __init__(self, job: Job, stack: ExitStack) -> None:
        self.name = job["name"]
        print(f"{self.name} ...", file=sys.stderr, flush=True)
        script, environment = "speed_contenders.py", os.environ | {"TRANSFORMERS_VERBOSITY": "error"}
        if job["contender"] not in ("download", "release"):
            environment["HF_HUB_OFFLINE"] = "1"  # the network is no part of a cold start
        if job["contender"] == "release":
            script, environment["PYTHONPATH"] = "speed_timing.py", job["source"]
        if job.get("as_command"):
            environment.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        settings = json.dumps(job | {"started": time.time()})
        self.process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, Path(__file__).with_name(script), settings],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )
        stack.callback(self.process.kill)
        self.figures: Figures = {}
        self._listen()

    def take_turn(self) -> None:
        if not self.figures:
            print(file=self.process.stdin, flush=True)
            self._listen()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        for line in self.process.stdout:
            if line.startswith("{"):
                self.figures = json.loads(line) | {"name": self.name}
                self.process.wait()
            if self.figures or line == "\n":
                return
        raise SystemExit(f"{self.name} failed")


def in_turns(*jobs: Job) -> list[Figures]:
    """Each has a process of its own, and only one of them works at a time."""
    with ExitStack() as stack:
        processes = [_Process(job, stack) for job in jobs]
        while not all(process.figures for process in processes):
            for process in processes:
                process.take_turn()
        return [process.figures for process in processes]


def rate_ratios(one: Figures, other: Figures) -> list[float]:
    return [own / others for own, others in zip(one["rates"], other["rates"], strict=True)]


def median_and_range(values: list[float], form: str = "{:.2f}") -> str:
    return f"{form} ({form} to {form})".format(statistics.median(values), min(values), max(values))
