"""Tables of file and caption, as spreadsheets and people write them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ego_captioning.data.columns import Columns, add_row, match_columns
from ego_captioning.data.photo_index import clean_name, is_photo_name
from ego_captioning.data.records import Annotations, clean_texts
from ego_captioning.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows
# Exports put an apostrophe before whatever a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[\t\n]|\s*[=+\-@＝＋－＠])")


def read_table(path: Path, text: str) -> Annotations:
    lines = [f"{line}\n" for line in text.split("\n")]
    delimiter, first_line, header = _find_header(path, lines)
    columns = match_columns(header)
    width = len(header)
    annotations = Annotations("table", [path])
    for number, raw in _rows(lines, delimiter, first_line):
        place = f"{path.name} line {number}"
        while raw and not raw[-1].strip():
            raw.pop()
        more: list[str] = []
        if len(raw) > width:
            if columns.captions[-1] != width - 1:
                annotations.note("skipped, more cells than the header has (put the caption in quotes)", place)
                continue
            raw[width - 1], *more = _rejoined(raw[width - 1 :], delimiter)
            del raw[width:]
        cells = [_FORMULA_GUARD.sub("", cell.lstrip()).strip() for cell in raw] + [""] * (width - len(raw))
        if tuple(cells) == header or _is_remark(cells, columns):
            continue
        if (record := add_row(annotations, columns, cells, place)) and more:
            record.captions += clean_texts(more)
    return annotations


def _rejoined(cells: list[str], delimiter: str) -> list[str]:
    """The captions in cells that run past the header: typed by hand, a caption has commas and no quotes."""
    captions = cells[:1]
    for cell in cells[1:]:
        if delimiter == "\t" or cell[:1].isupper():
            captions.append(cell)
        else:
            captions[-1] += delimiter + cell
    return captions


def _is_remark(cells: list[str], columns: Columns) -> bool:
    return cells[0].startswith(("#", "```")) and not any(is_photo_name(cells[at]) for at in columns.files)


def _find_header(path: Path, lines: list[str]) -> tuple[str, int, tuple[str, ...]]:
    """The delimiter, the index of the first line of data, and the column names."""
    starts = {mark: list(islice(_rows(lines, mark, 0), _HEADER_WITHIN)) for mark in _DELIMITERS}
    headers = [
        (number, mark, tuple(cell.strip() for cell in row))
        for mark, rows in starts.items()
        for number, row in rows
        if not any(is_photo_name(cell.strip()) for cell in row) and match_columns(tuple(row)).complete
    ]
    if headers:
        number, mark, header = min(headers, key=lambda found: found[0])
        return mark, number + sum(name.count("\n") for name in header), header
    # No names that we know. Two columns explain themselves: the one with photos in it is the file.
    for mark, rows in starts.items():
        data = [(number, row) for number, row in rows if any(is_photo_name(clean_name(c)) for c in row)]
        if data and min(len(row) for _, row in data) == 2:
            number, row = data[0]
            return mark, number - 1, ("file", "caption")[:: 1 if is_photo_name(clean_name(row[0])) else -1]
    first = next((line.strip() for line in lines if line.strip()), None)
    found = f"it begins with {first[:80]!r}" if first else "it is empty"
    raise InputError(f"{path}: found no header with columns such as 'file' and 'caption'; {found}")


def _rows(lines: list[str], delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, with the number of its first line."""
    # `a.jpg, "one, two"` is quoted too. `skipinitialspace` would also eat the spaces of unquoted commas.
    space_before_quote = re.compile(rf'(?:^|(?<={re.escape(delimiter)})) +(?=")')
    while start < len(lines):
        quoted = '"' in lines[start]
        row, length = lines[start].rstrip("\n").split(delimiter), 1
        if quoted:
            rest = (lines[at] for at in range(start, len(lines)))
            spaced = space_before_quote.match(lines[start], len(row[0]) + 1) or row[0].startswith(' "')
            reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=bool(spaced))
            try:
                row, length = next(reader), reader.line_num
            except csv.Error:
                # A stray quote is text. It must not swallow the rows that follow.
                row = [unquoted(cell) for cell in row]
        if any(cell.strip() for cell in row):
            yield start + 1, row
        start += length


def unquoted(cell: str) -> str:
    """The text of a cell that a spreadsheet put in quotes."""
    text = cell.strip()
    inner = text[1:-1]
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted else cell
