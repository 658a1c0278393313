"""Penn Treebank tokens, as caption papers score them: lower case, without punctuation."""

import re

_TOKEN = re.compile(r"\w+(?=n't)|n't|'(?:s|m|d|re|ve|ll)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/]\w+)*|[&$%#]")


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())
