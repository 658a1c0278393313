"""Text files as editors and spreadsheets save them."""

import codecs
import re
from pathlib import Path

from ego_captioning.errors import InputError

LARGEST_FILE = 1 << 30  # bytes; COCO's largest caption file has about 150 MB

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, without the byte-order mark and with "\\n" ending each line."""
    path = Path(path)
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MB for a text file")
        text = _decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8") from error
    # Files joined with `cat` have marks in the middle too, and DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(content: bytes) -> str:
    text = _decode_wide(content) if b"\0" in content or content[:1] >= b"\xfe" else _decode_narrow(content)
    if "\0" in text:
        raise UnicodeError("binary data")
    return text


def _decode_wide(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return content.decode(encoding)
    # Without a mark, UTF-16 shows in the zero half of each Latin letter.
    start = content[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 > 4 * min(even, odd):
        return content.decode("utf-16-be" if even > odd else "utf-16-le")
    return _decode_narrow(content)


def _decode_narrow(content: bytes) -> str:
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        # Byte by byte, so that one line pasted from Windows does not garble the UTF-8 around it.
        text = content.decode("utf-8", "surrogateescape")
        return _ESCAPED_BYTE.sub(lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252"), text)
