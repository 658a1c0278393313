"""Caption tokens as pycocoevalcap gives them, without Java.

Every rule and word list here records what the official tokenizer was seen to do with sample input.
docs/evaluation.md names the kinds of text on which the two differ.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These keep their full stop: always, only with a capital, and only before a number.
_ABBREVIATIONS = _words(
    """
    adj adm adv al ala alex apr ariz assn assoc asst atty aug ave bancorp bhd bldg blvd brig bros calif capt
    cf cie cmdr co col colo comdr conn corp cos cpl ct dak dec dept det dr drs ed.d elec ens esq est etc ext
    feb fla fri ft ga gen gov govs hon inc ind insp intl invt jan jos jr jul jun kan kans ky lieut lt ltd maj
    mar md messrs mfg mich minn mlle mme mo mon mont mr mrs ms msgr mt mtg natl neb nev nov oct okla penn pfc
    ph ph.d plc pres prof pte pty pvt rd rep reps rev rt sen sens sep sept seq sfc sgt spc sq sr st ste supt
    sys tel tenn thu thurs tue tues univ va vs vt wed wis wisc wm wyo
    """
)
_CAPITALISED_ABBREVIATIONS = _words("ark az del ill la mass miss ore pa tex wash")
_NUMBER_ABBREVIATIONS = _words("art ca fig figs no nos op pp prop")

# Before one of these, with a capital, a lone letter's full stop ends a sentence and marks no initial.
_SENTENCE_OPENERS = _words(
    """
    a about according additionally after an as at but earlier he her here however if in it last many more mr.
    ms. now once one other our she since so some such that the their then there these they this we what when
    while yet you
    """
)
_FUSED_WORDS = _words("cannot gimme gonna gotta lemme wanna")
_DROPPED = _words("' '' ` `` . ... , ; : ? ! - --")

_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&nbsp;": " "}
_ENTITY = re.compile("|".join(_ENTITIES))
_ROUND_BRACKETS = {"(": "-lrb-", ")": "-rrb-"}
_SPELLINGS = str.maketrans(
    _ROUND_BRACKETS
    | {"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
    | {"‘": "`", "‹": "`", "’": "'", "›": "'", "“": "``", "«": "``", "”": "''", "»": "''", '"': "''"}
    | {"£": "#", "€": "$", "¤": "$", "¢": "cents"}
    | {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
)
_SMILEY_SPELLINGS = str.maketrans(_ROUND_BRACKETS)

# A chunk ends at white space, but for the one space in "1 1/2" or "No. 5".
_CHUNK = re.compile(r"\S+(?:(?:(?<=\d)[ \xa0](?=\d+/\d)|(?<=\.)\s(?=\d))\S+)*")
_INITIALS = re.compile(r"[a-z](?:\.[a-z])*")

# The patterns below read a chunk's outline, where beyond ASCII é is any letter, § any symbol, ↑ and ↓ any
# raised or lowered digit, and a line break anything that the official tokenizer discards.
_SYMBOL = re.compile(
    "[\xa1-\u07f8\u0964\u0965\u0e3f\u2016\u2017\u2020-\u2023\u2030-\u203b\u203e-\u2042\u2044\u207a-\u208e"
    "\u20a4\u20ac\u2100-\u214f\u2153-\u215e\u2190-\u2bff\u3001\u3002\u30fb\uff01-\uff65\uffe0\uffe1\uffe5\uffe6]"
)
_CLITIC = r"(?i:s|d|m|re|ve|ll)"
_ATTACHED_CLITIC = re.compile(f"['’]{_CLITIC}")
_INNER_APOSTROPHE = rf"['’‘`](?!{_CLITIC}\b)"
_PART = rf"(?:[dloDLO]{_INNER_APOSTROPHE}(?=[^\W_]{{2}}))?[^\W_]+"
_SLASHED_PART = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
_URL_REST = r"""[^\s"<>|(){}]+(?<![.,!?-])"""

# The first that fits wins. A pattern that may fail late has a bounded reach, which keeps the time linear.
_PIECES = {
    "url": rf"(?i:https?)://{_URL_REST}"
    rf"|(?:www\.[\w.-]{{1,64}}|[a-z.]{{0,64}}[a-z]\.(?:com|org|net|edu))/(?=..){_URL_REST}"
    r"|www(?:\.[\w-]{1,64}){1,8}\.[A-Za-z]{2,4}\b",
    "email": r"""<?[A-Za-z0-9][^\s"<>|(){}@]{0,64}@[^\s"<>|(){}.]+(?:\.[^\s"<>|(){}.]+)*>?""",
    "name": r"\#[A-Za-zé]+|@[A-Za-z_][A-Za-z0-9_]*|[A-Z]+\$|[CcFf]\#|[Cc]\+\+",
    "placeholder": r"</?[A-Za-z][A-Za-z0-9_.-]*/?>|(?i:-[lr][rsc]b-)",
    "mixed_number": r"\d{1,4}[- ]\d{1,4}/\d{1,4}",
    "negated": r"[A-Za-z]+(?=[nN]['’‘`][tT])",
    "clitic": rf"[nN]['’‘`][tT](?![A-Za-z])|'{_CLITIC}(?![A-Za-z])|’{_CLITIC}|'[tT](?=is|was)",
    "clipped": r"(?i:['’](?:n['’]|em|till?|cause|[2-9]0s|(?:n|\d\d)(?!\S))|’n|y['’](?=[a-z]{2})(?!ll|re|ve)"
    r"|(?:ol|dunkin|somethin)['’](?![a-z])|c'mon|c'est|e'er|li'l|nat'l|s'mores)",
    "elided": rf"(?![IYDLO])[A-Zn]{_INNER_APOSTROPHE}[A-Za-zé]{{2,}}"
    rf"|[A-Za-zé]+[aeiouyAEIOUY]{_INNER_APOSTROPHE}[aeiouA-Z][A-Za-zé]*",
    "date": r"\d\d?/\d\d?-\d{2,4}(?!\w)",
    "slashed": rf"{_SLASHED_PART}(?:/{_SLASHED_PART}){{1,2}}",
    "pointed_compound": r"[A-Za-z0-9]+[.,][A-Za-z0-9.,]{0,32}(?:-[A-Za-z0-9]+)+",
    "number": r"[-+]?\d*(?:[.,:]\d+)+|[-+]\d+",
    "word": r"[A-Z]+(?:[&+][A-Z]+)+"
    r"|[A-Za-zé][^\W_]*(?:[.!?][A-Za-zé][^\W_]*)+"
    r"|(?i:anti|pro)-(?!\w)"
    rf"|{_PART}(?:-[A-Za-z](?:\.[A-Za-z])+\.|[-_‐]{_PART}){{0,255}}",
    "smiley": r">?[:;=][-o']?[()\[\]{DPOdp|\\@](?![A-Za-z0-9])",
    "run": r"[!?]+|\*+|_+|\#+|@+|<<|>>|-{2,}|\.{3,}|''|[`‘’“”«»‹›„‚]{1,2}|↑+|↓+",
    "sign": r"[^\s‐]",
}
_PIECE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PIECES.items()))


def tokenize(text: str) -> list[str]:
    """Lower-case Penn Treebank tokens, without the punctuation that caption metrics ignore."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: _ENTITIES[entity[0]], text)
    tokens: list[str] = []
    # The official tokenizer looks into the next caption, and most captions open with "A" or "The".
    for chunk, following in pairwise([*_CHUNK.findall(text), "A"]):
        tokens += _cached_tokens(chunk) if len(chunk) < 64 else _chunk_tokens(chunk)
        if chunk[-1] == "." and tokens[-1:] == [chunk[-2:].lower()] and _opens_sentence(following):
            tokens[-1] = tokens[-1][0]  # "plan B." and not "John B. Smith"
    return tokens


def _opens_sentence(chunk: str) -> bool:
    is_tag = chunk[0] == "<" and chunk[-1] == ">"
    return is_tag or (chunk[0].isupper() and chunk.lower() in _SENTENCE_OPENERS)


@lru_cache(maxsize=1 << 16)
def _cached_tokens(chunk: str) -> tuple[str, ...]:
    return tuple(_chunk_tokens(chunk))


def _chunk_tokens(chunk: str) -> Iterator[str]:
    chunk = chunk.replace("\xad", "")  # A soft hyphen does not divide its word.
    outline = "".join(map(_outline, chunk))
    at = 0
    while piece := _PIECE.search(outline, at):
        at = piece.end()
        written = chunk[piece.start() : at]
        token = written.lower()
        match piece.lastgroup:
            case "word" if token in _FUSED_WORDS and not _ATTACHED_CLITIC.match(outline, at):
                yield token[:3]
                token = token[3:]
            case "word" | "pointed_compound" if _keeps_full_stop(written, outline[at : at + 3]):
                token += "."
                at += 1
            case "mixed_number":
                token = token.replace(" ", "\xa0")
            case "smiley":
                token = token.translate(_SMILEY_SPELLINGS)
            case "run" if token[0] == "." or (token[0] == "-" and len(token) < 5):
                continue
            case "clitic" | "run" | "sign":
                token = token.translate(_SPELLINGS)
        if token not in _DROPPED:
            yield token


def _keeps_full_stop(word: str, following: str) -> bool:
    if not following.startswith("."):
        return False
    lower = word.lower()
    return (
        lower in _ABBREVIATIONS
        or _INITIALS.fullmatch(lower) is not None
        or (lower in _CAPITALISED_ABBREVIATIONS and word[0].isupper())
        or (lower in _NUMBER_ABBREVIATIONS and following[1:].lstrip()[:1].isdigit())
        or following[1:2] in (",", ";", ":")
    )


@lru_cache(maxsize=1 << 12)
def _outline(character: str) -> str:
    if "!" <= character <= "~" or character in "‘’“”«»‹›„‚":
        return character
    if character.isspace():
        return " "
    if character > "\uffff":
        return "\n"
    category = unicodedata.category(character)
    if category[0] == "L" or (category in ("Mn", "Mc") and character < "\u0f00"):
        return "é"
    if category == "Nd":
        return "0"
    if character in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        return "↑"
    if character in "₀₁₂₃₄₅₆₇₈₉":
        return "↓"
    if character in "\u2010\u2011":
        return "‐"
    return "§" if _SYMBOL.match(character) else "\n"
