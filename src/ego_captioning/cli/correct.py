"""`ego-captioning correct`."""

import argparse

from ego_captioning.cli.diary_options import PHOTO_HELP, add_diary_argument, open_diary, photo_line
from ego_captioning.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_diary_argument(parser)
    parser.add_argument("photo", metavar="PHOTO", help=PHOTO_HELP)
    parser.add_argument("caption", nargs="?", metavar="CAPTION", help='such as "I am having tea outside."')
    parser.add_argument("--undo", action="store_true", help="go back to the model's caption")


def run(arguments: argparse.Namespace) -> int:
    if arguments.undo == (arguments.caption is not None):
        raise UsageError("give either the new caption or --undo")
    print(photo_line(open_diary(arguments.folder).correct(arguments.photo, arguments.caption)))
    return 0
