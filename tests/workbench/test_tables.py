"""Tables as people save them give the states of clean ones, or a message with the cause."""

import csv
import gzip
import io
import json
import random

import pytest

from support import tables
from support.results import read_lines
from support.running import refusal

ROWS = [
    ["id", "message", "city"],
    ["1", "Café, “late”; again", "Köln"],
    ["2", 'two\nlines, 5" wide', ""],
    ["3", "€ 12", "Orléans"],
]
STATES = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def written(rows=ROWS, **dialect):
    return tables.written(rows, **dialect)


@pytest.fixture
def batch(read):
    def batch(*args, **options):
        """The states that were asked about, and the output."""
        outcome = read(*args, **options)
        return outcome.states, outcome.out

    return batch


SAVED = {
    "a byte-order mark": written().encode("utf-8-sig"),
    "UTF-16": written().encode("utf-16"),
    "UTF-16 with tabs": written(delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": written().encode("utf-16-be"),
    "Windows-1252": written().encode("cp1252"),
    "CRLF": written().replace("\n", "\r\n"),
    "CR": written().replace("\n", "\r"),
    "no last line end": written().rstrip(),
    "semicolons": written(delimiter=";"),
    "bars": written(delimiter="|"),
    "all in quotes": written(quoting=csv.QUOTE_ALL),
    "a sep line": "sep=;\n" + written(delimiter=";"),
    "a title": "Tickets\n" + written(),
    "titles with delimiters": "Tickets, May;;\nExported:;2026-05-31;\n;;\n"
    + written(delimiter=";"),
    "empty rows": "\n" + written().replace("\n3", "\n\n,,\n  \n3") + ",,\n\n",
    "another case": written([["ID", " Message ", "CITY"], *ROWS[1:]]),
    "empty columns at the end": written([[*row, "", ""] for row in ROWS]),
    "spaces after commas": written().replace('1,"', '1, "').replace(",Köln", ", Köln"),
    "a preamble": "Account:,17\nPeriod:,May\n\n" + written(),
    "a Markdown fence": "```csv\n" + written() + "```\n",
    "a total": written() + "Total,,3\n",
    "a padded footer": written() + ",,\nMade by the help desk,,\n",
    "two files joined": "".join("\ufeff" + written(r) for r in (ROWS[:2], [ROWS[0], *ROWS[2:]])),
    "backslashes": written(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "gzip": gzip.compress(written().encode("utf-16")),
    "gzip in two members": b"".join(
        gzip.compress(written(r).encode()) for r in (ROWS[:2], ROWS[2:])
    ),
    "a short row": written().replace('wide",', 'wide"'),
}


@pytest.mark.parametrize("name", SAVED)
def test_forms_of_one_table(batch, name):
    assert batch(SAVED[name])[0] == STATES
    assert batch(SAVED[name], "--columns", "Message")[0] == [row[1] for row in ROWS[1:]]


def test_the_output_is_in_the_inputs_dialect(batch):
    _, out = batch("a;b\r\né;2\r\n".encode("cp1252"))
    assert out == "\ufeffa;b;q1;q1_probability;error\r\né;2;no;0,500000;\r\n".encode()
    assert batch("a\tb\n1\t2\n", name="in.tsv")[1].endswith(b"\n1\t2\tno\t0.500000\t\n")


def test_one_column_of_prose(batch):
    lines = ["Late, again", "Where is it", "Well, well, well", '"Hello" she said', "Thanks; bye"]
    assert batch("\n".join(["message", *lines]))[0] == lines


def test_a_stray_quote_costs_no_other_row(batch):
    lines = [["1", '"Hello" she said'], ["2", '5" disk'], ["3", '"never closed'], ["4", "fine"]]
    states, _ = batch("n\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in lines), name="in.tsv")
    assert [list(state.values()) for state in states] == lines


def test_random_tables_come_back_whole(batch):
    rng = random.Random(3)
    for delimiter in ",;\t":
        cells = ["".join(rng.choices('ab é,;\t"\n', k=rng.randrange(9))) for _ in range(240)]
        rows = [["n", "x", "y", "z"], *([str(i), *cells[3 * i : 3 * i + 3]] for i in range(80))]
        _, out = batch(written(rows, delimiter=delimiter, quoting=csv.QUOTE_ALL))
        back = csv.reader(io.StringIO(out.decode(), newline=""), delimiter=delimiter)
        assert [row[:4] for row in back] == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", "\r\n\r\n".join(map(json.dumps, STATES)).encode("utf-16")),
        ("in.txt", "\n".join(json.dumps(s, ensure_ascii=False) for s in STATES).encode("cp1252")),
        ("in.json", json.dumps(STATES, indent=2).encode("utf-8-sig")),
        ("in.json", json.dumps(STATES)),
        ("in.yaml", "".join(f"- {json.dumps(state)}\n" for state in STATES)),
    ],
)
def test_forms_of_records(batch, name, content):
    states, out = batch(content, name=name)
    assert states == STATES
    assert [row["city"] for row in read_lines(out)] == ["Köln", "", "Orléans"]


def test_damaged_bytes_spoil_their_own_row(batch):
    states, out = batch(b"a,b\n\xc3\xa9\xc3\xa9\xff,1\nx\0,2\nfine,3\n", status=2)
    assert states == [{"a": "fine", "b": "3"}]
    assert out.decode().count("not text in the file's encoding") == 2


@pytest.mark.parametrize(
    "content",
    [
        b'[\n"fine",\n"\xc3\xa9\xc3\xa9\xff"\n]\n',
        b'[\n"fine",\n"x\0"\n]\n',
        '[\n"fine",\n"\ud800"\n]\n'.encode("utf-16", "surrogatepass"),
    ],
    ids=["invalid UTF-8", "NUL", "half a surrogate pair"],
)
def test_damaged_bytes_in_a_json_list_are_refused(tmp_path, content):
    (tmp_path / "in.json").write_bytes(content)
    message = refusal(2, "batch", "--noul", "Is it?", "in.json", cwd=tmp_path)
    assert "in.json: line 3: some of its bytes are not text in the file's encoding" in message


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (b"\n \n", [], "it is empty"),
        (b"PK\3\4\x14\0\6\0\x08\0\0\0", [], "a zip archive"),
        (
            written().encode(),
            ["--columns", "mesage"],
            'no column "mesage", only "id", "message", "city"',
        ),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", [], "an old Office file"),
        (b"PAR1\x15\x04\x15", [], "a Parquet file"),
        (b"<?xml version='1.0'?>\n<Workbook/>", [], "this is XML"),
        (gzip.compress(written().encode())[:-12], [], "gzip data is truncated"),
        (gzip.compress(written().encode())[:-8] + bytes(8), [], "gzip data is damaged"),
        (b"a\n1\n", ["--encoding", "klingon"], 'no encoding "klingon"'),
        (b"a\n1\n", ["--encoding", "cp1251//IGNORE"], "no encoding"),
        (b"a\n\n1\n", ["--header-row", 2], "line 2 is blank"),
        (b"a\n1\n", ["--header-row", 9], "nothing from line 9 on"),
        (b"a\n1\n", ["--header-row", 1, "--no-header"], "not both"),
        (b'{"a": 1}\n', ["-o", "out.csv"], "their output is JSON Lines"),
    ],
)
def test_what_cannot_be_read(tmp_path, content, flags, message):
    assert message in refusal(2, "batch", "--noul", "Is it?", *flags, stdin=content, cwd=tmp_path)
