"""Tables of pandas and Arrow, to and from the JSON Lines that the workbench reads and writes."""

import base64
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import MediaError, OptionError, RequestError


def _is_arrow(table: object) -> bool:
    return hasattr(table, "append_column")


def _is_pandas(table: object) -> bool:
    return hasattr(table, "itertuples")


def names_of(table: Any) -> list[str]:
    if _is_arrow(table):
        names = list(table.schema.names)
    elif _is_pandas(table):
        names = [str(name) for name in table.columns]
    elif isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = list(dict.fromkeys(name for row in table for name in row))
    else:
        raise OptionError(
            f"a table is a pandas DataFrame, an Arrow Table or a list of dicts, "
            f"not a {type(table).__name__}"
        )
    if len(set(names)) < len(names):
        raise OptionError("two of the table's columns have one name")
    return names


def _rows(table: Any, names: list[str]) -> Iterator[Sequence[Any]]:
    """The cells of those columns, with None for an empty one."""
    if _is_arrow(table):
        for start in range(0, table.num_rows, 1024):
            part = table.slice(start, 1024)
            yield from zip(*(part.column(name).to_pylist() for name in names), strict=True)
    elif _is_pandas(table):
        chosen = table.iloc[:, [names_of(table).index(name) for name in names]]
        yield from chosen.astype(object).where(chosen.notna(), None).itertuples(False, None)
    else:
        yield from ([row.get(name) for name in names] for row in table)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        raise RequestError("a cell holds bytes; if they are a photo or a clip, name its column")
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _cell(value: Any) -> Any:
    """pandas turns a column's whole numbers into floats if one cell is empty."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def _medium(value: Any) -> str | None:
    if isinstance(value, Mapping):  # as the datasets of Hugging Face store a picture
        value = value.get("bytes") or value.get("path")
    if hasattr(value, "getexif"):
        from PIL import ImageOps

        file = io.BytesIO()
        ImageOps.exif_transpose(value).convert("RGBA").save(file, "PNG", compress_level=1)
        value = file.getvalue()
    if isinstance(value, bytes | bytearray):
        return "data:application/octet-stream;base64," + base64.b64encode(value).decode()
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if not isinstance(value, str | os.PathLike):
        raise MediaError(f"a cell holds a {type(value).__name__}, and no photo or clip")
    text = os.fspath(value)
    return text if text.startswith("data:") or "://" in text else os.path.abspath(text)


def write_rows(path: Path, table: Any, names: list[str], media: Sequence[str]) -> None:
    with path.open("w", encoding="ascii") as file:
        for cells in _rows(table, names):
            row = {
                name: _medium(cell) if name in media else _cell(cell)
                for name, cell in zip(names, cells, strict=True)
            }
            print(json.dumps(row, default=_plain), file=file)


def read_added_columns(path: Path, sent: int, taken: Iterable[str]) -> dict[str, list[Any]]:
    """What follows the `sent` columns in each row, under names that are not `taken`."""
    columns: dict[str, list[Any]] = {}
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            for name, cell in list(json.loads(line).items())[sent:]:
                columns.setdefault(name, []).append(cell)
    used, renamed = set(taken), {}
    for name, cells in columns.items():
        while name in used:
            name = f"eligo_{name}"
        used.add(name)
        renamed[name] = cells
    return renamed


def _holds_numbers(name: str, cells: list[Any]) -> bool:
    first = next((cell for cell in cells if cell is not None), None)
    if first is None:
        return name.endswith(("_probability", "_score")) or ":" in name
    return not isinstance(first, str)


def with_columns(table: Any, columns: dict[str, list[Any]], summary: dict[str, Any]) -> Any:
    """A new table of the same kind."""
    if _is_arrow(table):
        import pyarrow as pa

        for name, cells in columns.items():
            kind = pa.float64() if _holds_numbers(name, cells) else pa.string()
            table = table.append_column(name, pa.array(cells, kind))
        notes = {**(table.schema.metadata or {}), b"eligo": json.dumps(summary)}
        return table.replace_schema_metadata(notes)
    if _is_pandas(table):
        import pandas as pd

        added = {
            name: pd.Series(cells, dtype=float if _holds_numbers(name, cells) else object)
            for name, cells in columns.items()
        }
        joined = pd.concat([table.reset_index(drop=True), pd.DataFrame(added)], axis=1)
        joined.index, joined.attrs = table.index, {**table.attrs, "eligo": summary}
        return joined
    return [{**row, **{n: cells[i] for n, cells in columns.items()}} for i, row in enumerate(table)]
