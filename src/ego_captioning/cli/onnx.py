"""`ego-captioning onnx`: a model to a folder that ONNX Runtime runs without torch."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a starter's name, a folder or a Hub name")
    parser.add_argument("output", type=Path, metavar="OUT_DIR", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> int:
    from ego_captioning.onnx_export.export import export_onnx

    export_onnx(arguments.model, arguments.output)
    print(arguments.output)
    return 0
