"""`ego-captioning forget`."""

import argparse
import sys
from functools import partial

from ego_captioning.cli.diary_options import (
    PHOTO_HELP,
    add_diary_argument,
    add_span_arguments,
    counted,
    open_diary,
    photo_line,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_diary_argument(parser)
    parser.add_argument("photos", nargs="*", metavar="PHOTO", help=f"a photo or a whole video: {PHOTO_HELP}")
    add_span_arguments(parser)
    parser.add_argument("--dry-run", action="store_true", help="list what would be forgotten, and stop")
    parser.add_argument("--yes", action="store_true", help="do not ask first, as it does in a terminal")


def run(arguments: argparse.Namespace) -> int:
    diary = open_diary(arguments.folder)
    forget = partial(diary.forget, *arguments.photos, start=arguments.start, end=arguments.end)
    if arguments.dry_run:
        for photo in forget(dry_run=True):
            print(photo_line(photo))
        return 0
    if sys.stdin.isatty() and sys.stdout.isatty() and not arguments.yes:
        print(f"Forget {counted(len(forget(dry_run=True)), 'photo')} for good? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was forgotten.")
            return 1
    print(f"Forgot {counted(len(forget()), 'photo')}. The original files were not touched.")
    return 0
