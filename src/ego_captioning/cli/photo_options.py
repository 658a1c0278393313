"""What `caption` and `explain` share: the sample photo, and the check of their output's path."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from ego_captioning.errors import UsageError


def add_sample_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sample", action="store_true", help="use a sample photo, to try the command out")


def sample_photo() -> Path:
    """The US Navy's portrait of Grace Hopper, which is in the public domain and comes with Matplotlib."""
    import matplotlib

    return Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise UsageError(f"--output {output} is a folder: name a file")
    if output.is_file() and any(path.is_file() and path.samefile(output) for path in inputs):
        raise UsageError(f"--output {output} is also an input, and would be overwritten")
