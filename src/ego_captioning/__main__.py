import sys

from ego_captioning.cli import main

if __name__ == "__main__":
    sys.exit(main())
