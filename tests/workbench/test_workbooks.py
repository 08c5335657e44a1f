"""Excel workbooks, in and out, against openpyxl and LibreOffice."""

import csv
import datetime as dt
import io
import json
import re
import struct
import subprocess
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from support.limits import capped
from support.running import SANITIZED, eligo, installed, refusal
from support.tables import CASES, written

MOMENT = dt.datetime(2026, 3, 1, 14, 5, 9)
SHOWN = [  # a value, its format, and what a spreadsheet shows
    ("Café <b> & 日本 😀", "General", "Café <b> & 日本 😀"),
    ("two\nlines", "General", "two\nlines"),
    ("007", "@", "007"),
    (True, "General", "TRUE"),
    (42, "General", "42"),
    (0.1 + 0.2, "General", "0.3"),
    (123456789012, "0", "123456789012"),
    (2.5, "0", "3"),
    (1.005, "0.00", "1.01"),
    (-1234567.891, "#,##0.00", "-1,234,567.89"),
    (-5, "0;(0)", "(5)"),
    (0.256, "0.0%", "25.6%"),
    (501, "00000", "00501"),
    (12.5, '"$"#,##0.00', "$12.50"),
    (12.5, "#,##0.00\\ [$€-409]", "12.50 €"),
    (0.5, "0.0#", "0.5"),
    (MOMENT, "yyyy-mm-dd", "2026-03-01"),
    (MOMENT, "dd/mm/yyyy hh:mm", "01/03/2026 14:05"),
    (MOMENT, "dddd, d mmmm yy", "Sunday, 1 March 26"),
    (MOMENT, "m/d/yyyy h:mm:ss AM/PM", "3/1/2026 2:05:09 PM"),
    (dt.datetime(2024, 2, 29), "d-mmm-yyyy", "29-Feb-2024"),
    (dt.datetime(1999, 12, 31), "yyyy\\-mm\\-dd", "1999-12-31"),
    (dt.time(9, 30), "hh:mm", "09:30"),
    (dt.timedelta(hours=30, seconds=5), "[h]:mm:ss", "30:00:05"),
    (CellRichText("so ", TextBlock(InlineFont(b=True), "late")), "General", "so late"),
]


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def book_of_shown(**settings):
    book = book_of([["id", "value"], *([i, value] for i, (value, _, _) in enumerate(SHOWN))])
    for row, (_, code, _) in enumerate(SHOWN, 2):
        book.active.cell(row, 2).number_format = code
    for name, value in settings.items():
        setattr(book, name, value)
    return book


def with_part(content, name, change):
    """The workbook, with a part's bytes passed through `change`."""
    source, out = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for part in source.namelist():
            archive.writestr(part, change(source.read(part)) if name in part else source.read(part))
    return out.getvalue()


def convert(folder, form, *paths):
    words = [installed("soffice"), f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
    words += ["--headless", "--convert-to", form, "--outdir", folder / "converted", *paths]
    subprocess.run(words, check=True, capture_output=True, timeout=600)
    return folder / "converted"


# ---- In ----


def test_a_workbook_is_a_table(read):
    assert len(read(CASES / "tables" / "book.xlsx").states) == 1


@pytest.mark.parametrize("settings", [{}, {"epoch": CALENDAR_MAC_1904}, {"iso_dates": True}])
def test_cells_are_read_as_they_are_shown(read, settings):
    outcome = read(saved(book_of_shown(**settings)), name="in.xlsx")
    rows = [i for i, row in enumerate(SHOWN) if "iso_dates" not in settings or i < 22]
    assert [outcome.column("value")[i] for i in rows] == [SHOWN[i][2] for i in rows]


@pytest.mark.slow
def test_libreoffice_writes_and_shows_the_same(read, tmp_path):
    book = book_of_shown()
    book.active.append([99, '=A3*2&" parcels"'])
    book.active.append([100, "=A4/4"])
    book.save(source := tmp_path / "a.xlsx")
    wanted = [*(shown for _, _, shown in SHOWN), "2 parcels", "0.5"]
    assert read(convert(tmp_path, "xlsx", source) / "a.xlsx").column("value") == wanted

    read(tmp_path / "converted" / "a.xlsx", "-o", tmp_path / "ours.xlsx")
    read(written([["text", "n"], *([t, 1.5] for t in TRICKY)]), "-o", tmp_path / "tricky.xlsx")
    shown = convert(
        tmp_path, "csv:Text - txt - csv (StarCalc):44,34,76", *tmp_path.glob("[aot]*.xlsx")
    )
    for name, column, texts in (
        ("a", "value", wanted),
        ("ours", "value", wanted),
        ("tricky", "text", TRICKY),
    ):
        with open(shown / f"{name}.csv", newline="", encoding="utf-8") as file:
            assert [row[column] for row in csv.DictReader(file)] == texts


def test_a_sheet_with_titles_and_margins_reads_as_its_csv_does(read):
    rows = [[], [None, "Tickets"], [], [None, "id", "text"], [None, 1, "late", None, "a note"], []]
    rows += [[None, 2, "lost"], [None, "Total", 2]]
    outcome = read(saved(book_of(rows)), name="in.xlsx")
    assert [state["text"] for state in outcome.states] == ["late", "lost"]
    assert outcome.states == read(written([[*r, *[None] * (5 - len(r))] for r in rows])).states
    assert "row 4 is the header" in outcome.said


def test_sheets(read):
    book = book_of([["text"], ["hidden"]])
    for name in "May", "June":
        book.create_sheet(name).append(["text"])
        book[name].append([name])
    book["Sheet"].sheet_state, book.active = "hidden", 1
    outcome = read(saved(book), name="in.xlsx")
    assert (outcome.states, '"Sheet", "May", "June"' in outcome.said) == (["May"], True)
    for wanted in "june", 3:
        assert read(saved(book), "--sheet", wanted, name="in.xlsx").states == ["June"]
    assert 'no sheet "July"' in read(saved(book), "--sheet", "July", name="in.xlsx", status=2).said


def test_formulas_without_values_and_hidden_rows_get_a_notice(read):
    book = book_of([["text", "twice"], ["late", "=A2&A2"]])
    book.active.row_dimensions[2].hidden = True
    said = read(saved(book), name="in.xlsx").said
    assert "B2 is a formula without a stored value" in said
    assert "hidden or filtered out are read too" in said


def test_other_writers_xml(read):
    """With prefixes, no references, escapes, an error, and a phonetic guide."""
    cells = [
        '<x:c t="inlineStr"><x:is><x:t>text</x:t></x:is></x:c>',
        '<x:c t="inlineStr"><x:is><x:t>東京</x:t><x:rPh><x:t>トウキョウ</x:t></x:rPh></x:is></x:c>',
        '<x:c t="str"><x:f>A1</x:f><x:v>a_x000A_b_x005F_x0041__xD83D__xDE00_</x:v></x:c>',
        '<x:c t="e"><x:v>#N/A</x:v></x:c>',
        "<x:c><x:v>1234567890123456789</x:v></x:c>",
    ]
    rows = "".join(f"<x:row>{cell}</x:row>" for cell in cells)
    sheet = f'<x:worksheet xmlns:x="x"><x:sheetData>{rows}</x:sheetData></x:worksheet>'
    content = with_part(saved(book_of([[1]])), "sheet1.xml", lambda _: sheet)
    wanted = ["東京", "a\nb_x0041_😀", "#N/A", "1234567890123456789"]
    assert read(content, name="in.xlsx").states == wanted


def archive_of(name):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, "x")
    return out.getvalue()


SMALL = saved(book_of([["text"], ["late"]]))
ENTITIES = b'<!DOCTYPE a [<!ENTITY b "b">]>'
REFUSED = {
    "truncated or damaged": SMALL[:2000],
    "an OpenDocument file": archive_of("content.xml"),
    "a Word document": archive_of("word/document.xml"),
    "a zip archive, and no workbook": archive_of("a.csv"),
    "has a DOCTYPE": with_part(SMALL, "sheet1.xml", lambda xml: ENTITIES + xml),
    "sheet1.xml: no element found": with_part(SMALL, "sheet1.xml", lambda x: x[: x.rindex(b"<")]),
    "nested too deeply": with_part(SMALL, "sheet1.xml", lambda _: b"<a>" * 999),
    "a string that is not there": with_part(
        SMALL, "sheet1.xml", lambda _: b'<row><c t="s"><v>9</v></c></row>'
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_workbook(cause):
    assert cause in refusal(2, "batch", "--noul", "x", stdin=REFUSED[cause])


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold memory of their own")
@pytest.mark.parametrize("part", ["sheet1.xml", "styles.xml"])
def test_one_that_unpacks_beyond_its_limit_is_refused_under_a_cap(part):
    size = 100 << 20
    bomb = with_part(SMALL, part, lambda _: b"<t>".ljust(size, b"a"))
    lying = bomb.replace(struct.pack("<I", size), struct.pack("<I", 1000))
    for content, cause in (bomb, "unpacks to 100 MiB"), (lying, "workbook is damaged"):
        assert cause in refusal(2, "batch", "--noul", "x", stdin=content, **capped(64))


# ---- Out ----

TRICKY = ["=1+1", "+49 30", "@SUM(A1)", "007", "1.50", "1e5", "12345678901234567890", "<r>x</r>"]
TRICKY += ["_x0041_", "a&b <c>", "-0", "TRUE"]


def cells_of(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_numbers_are_numbers_and_text_is_never_a_formula(read, tmp_path):
    rows = [["=text", "n"], *([text, i - 2.5] for i, text in enumerate(TRICKY))]
    read(written(rows), "-o", out := tmp_path / "out.xlsx")
    header, *cells = cells_of(out)
    assert [cell.value for cell in header] == ["=text", "n", "q1", "q1_probability", "error"]
    assert {(type(row[1].value), row[2].value, row[3].value) for row in cells} == {
        (float, "no", 0.5)
    }
    numbers = [(row[0].value, row[0].number_format) for row in cells if row[0].data_type != "s"]
    assert (numbers, header[0].data_type) == ([(1.5, "0.00")], "s")
    assert read(out, "--columns", "=text").states == TRICKY


def test_a_workbooks_own_values_and_formats_are_kept(read, tmp_path):
    book_of_shown().save(source := tmp_path / "in.xlsx")
    read(source, "-o", tmp_path / "out.xlsx")
    before, after = (
        [row[1].value for row in cells_of(tmp_path / f"{n}.xlsx")] for n in ("in", "out")
    )
    assert after == before
    assert read(tmp_path / "out.xlsx").column("value") == [shown for _, _, shown in SHOWN]


def test_a_cell_beyond_the_limit_is_cut_with_a_notice(read, tmp_path):
    outcome = read("text\n" + "é" * 40_000, "-o", out := tmp_path / "out.xlsx")
    assert (len(outcome.states[0]), len(cells_of(out)[1][0].value)) == (40_000, 32_767)
    assert re.search("32,767 characters, so 1 (is|are) cut", outcome.said)


def test_a_corrected_workbook_is_a_file_of_cases(read, uniform_server, tmp_path):
    read("text\n=late\nlost\n", "-o", out := tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(out)
    book.active["B3"] = "yes"
    book.save(out)
    uniform_server.calls.clear()
    report = eligo("eval", "-m", uniform_server.url, "--noul", "Late?", out)
    assert (report["accuracy"], uniform_server.states) == (0.5, ["=late", "lost"])
    assert "is kept as" in read("text\nnew\n", "-o", out).said


@pytest.mark.thorough
def test_rows_beyond_a_sheet_go_on_another(read, tmp_path):
    outcome = read("text\n" + "a\n" * 1_048_580, "-o", out := tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(out, read_only=True)
    assert [sheet.max_row for sheet in book] == [1_048_576, 6]
    assert (json.loads(outcome.out)["rows"], "on 2 sheets" in outcome.said) == (1_048_580, True)
