"""`ego-captioning demo`: try a model in the browser, on this machine alone."""

import argparse
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from tempfile import TemporaryDirectory

from ego_captioning.cli.model_options import add_model_arguments, load_from_arguments, positive_integer
from ego_captioning.errors import InputError, UsageError

_HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=positive_integer, help="default: the first free one from 7860")
    add_model_arguments(parser, batches=False)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.port or 0) > 65535:
        raise UsageError(f"--port must be at most 65535, not {arguments.port}")
    if find_spec("gradio") is None:
        raise InputError("the demo needs Gradio, the package's `demo` extra: pip install gradio")
    if arguments.port:
        try:
            socket.create_server((_HOST, arguments.port)).close()  # before the model loads
        except OSError as error:
            raise InputError(f"cannot listen on port {arguments.port}: choose another --port") from error
    captioner = load_from_arguments(arguments)

    # Gradio's own folder for uploads is open to every user of the machine.
    with TemporaryDirectory(prefix="ego-captioning-demo-") as uploads:
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        from ego_captioning.inference.demo import build_page, launch_options

        page = build_page(captioner)
        address = {"server_name": _HOST, "server_port": arguments.port}
        page.launch(**launch_options(), **address, prevent_thread_lock=True, quiet=True)
        # So that `kill` and a closed terminal also remove the uploads.
        for name in {"SIGTERM", "SIGHUP"} & set(vars(signal)):
            signal.signal(getattr(signal, name), signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            print(page.local_url, flush=True)
            print("Open that address in a browser. Ctrl-C stops the demo.", file=sys.stderr)
            while True:
                time.sleep(1)
        page.close(verbose=False)
    return 0
