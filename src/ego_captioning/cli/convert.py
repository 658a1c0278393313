"""`ego-captioning convert`: an authors' checkpoint file to a model folder."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("egoformer", "transformer", "puret"))
    parser.add_argument("checkpoint", type=Path, help="the authors' .pth file")
    parser.add_argument("output", type=Path, metavar="OUT_DIR", help="a new or empty folder")
    parser.add_argument("--vocabulary", type=Path, metavar="FILE", help="for puret: one word a line")


def run(arguments: argparse.Namespace) -> int:
    from ego_captioning.checkpoints.convert import convert

    convert(arguments.kind, arguments.checkpoint, arguments.output, arguments.vocabulary)
    print(arguments.output)
    return 0
