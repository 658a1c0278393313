"""The demo as a Hugging Face Space. The variable MODEL names a starter or a Hub repository."""

import os

from ego_captioning import Captioner
from ego_captioning.inference.demo import build_page, launch_options

demo = build_page(Captioner.load(os.environ.get("MODEL") or "egoformer"))

if __name__ == "__main__":
    demo.launch(**launch_options())
