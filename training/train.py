"""`ego-captioning train` as a script, for `accelerate launch training/train.py RECIPE key=value...`."""

import sys

from ego_captioning.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
