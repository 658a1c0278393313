"""pycocoevalcap, as the judge of our metrics."""

import os
import shutil

import pytest

needs_java = pytest.mark.skipif(
    not shutil.which("java") and not os.environ.get("CI"), reason="the official scorers need Java"
)


def official_tokens(captions):
    """Each caption's tokens, joined by spaces."""
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    return PTBTokenizer().tokenize({0: [{"caption": caption} for caption in captions]})[0]
