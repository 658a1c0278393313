"""The command line and table cells of the studies that retrain the starter's recipe."""

import argparse
import logging
from pathlib import Path


def start_study(description: str | None) -> argparse.Namespace:
    """Read DATA OUTPUT SENTENCES..., and let training report its epochs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("sentences", nargs="+")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ego_captioning").setLevel(logging.INFO)
    return arguments


def score_cell(value: float, interval: tuple[float, float]) -> str:
    return f"{100 * value:.1f} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
