"""`ego-captioning diary`."""

import argparse
from pathlib import Path

from ego_captioning.cli.diary_options import counted, open_diary
from ego_captioning.cli.model_options import add_model_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The diary remembers --day-start, --exclude and --model for later runs."
    parser.add_argument("paths", nargs="+", metavar="PATH", help="photos, videos, and folders of them")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="made, or added to")
    parser.add_argument(
        "--every", type=float, default=30.0, metavar="SECONDS", help="between a video's frames (default: 30)"
    )
    parser.add_argument("--day-start", metavar="HH:MM", help="when a new day begins (default: 05:00)")
    parser.add_argument(
        "--timezone",
        metavar="ZONE",
        help="where the wearer was, such as Europe/Amsterdam, for files with only UTC or only a file date",
    )
    for option, text in (
        ("--exclude", "keep out photos of this, such as bathroom; repeatable"),
        ("--stop-excluding", "undo an earlier --exclude"),
    ):
        parser.add_argument(option, action="append", default=[], metavar="SUBJECT", help=text)
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    options = (
        *("every", "timezone", "day_start", "exclude", "stop_excluding"),
        *("model", "batch_size", "device", "precision", "beams", "prompt"),
    )
    diary = open_diary(arguments.output)
    report = diary.add(arguments.paths, **{name: getattr(arguments, name) for name in options})
    outcomes = [
        (report.added, "photo", "added"),
        (report.recaptioned, "photo", "captioned again"),
        (report.excluded, "photo", "excluded"),
        (len(report.errors), "file", "could not be read"),
    ]
    done = ", ".join(f"{counted(count, noun)} {outcome}" for count, noun, outcome in outcomes if count)
    print(f"{done or 'Nothing new'}. Read the diary at {(diary.folder / 'index.html').resolve().as_uri()}")
    return 1 if report.errors else 0
