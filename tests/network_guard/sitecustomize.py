"""Guards the tests' subprocesses. Python imports this at start-up, as conftest.py puts it on PYTHONPATH."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
try:
    import loopback_only
finally:
    del sys.path[0]

loopback_only.install()
