"""Tables as other programs export them: no record is merged, split or dropped without a word."""

import csv
import gzip
import json
import random
import re
import subprocess
import threading
from pathlib import Path

import pandas as pd
import pytest

from support.limits import capped
from support.results import read_lines
from support.running import SANITIZED, command, eligo, refusal, run
from support.scripted import Scripted, reply_of, uniform
from support.tables import CASES, written

TABLES = CASES / "tables"
MESSAGES = ["My parcel is late", "Please refund me, now", "All good"]


# ---- The header ----


def test_a_blank_name_is_part_of_the_header(read):
    outcome = read(TABLES / "pandas-index.csv")
    assert outcome.column("message") == ["My parcel is late", "Refund me", "All good"]
    assert "header" not in outcome.said


@pytest.mark.parametrize("names", [["", "", "text"], ["text", "", ""], ["", "text", "", ""]])
def test_any_of_its_names_may_be_blank(read, names):
    rows = [[text if name else i for name in names] for i, text in enumerate(MESSAGES)]
    assert read(written([names, *rows])).column("text") == MESSAGES


@pytest.mark.parametrize("name", ["no-header.csv", "lines.txt"])
def test_a_header_that_may_be_a_record_gets_a_notice(read, name):
    assert re.search(
        r'line 1 \("[1M].*is taken as the header.*--no-header', read(TABLES / name).said
    )
    outcome = read(TABLES / name, "--no-header")
    texts = outcome.states if name == "lines.txt" else outcome.column("column 2")
    assert (len(texts), texts[0], texts[2]) == (3, "My parcel is late", "All good")
    assert "header" not in outcome.said


def test_header_row_settles_it(read):
    content = "shop,north\nday,monday\nwho,what\nAnn,late\n"
    assert read(content, "--header-row", 3).states == [{"who": "Ann", "what": "late"}]


def test_further_headers_and_footers_are_left_out_with_a_word(read):
    survey, report = read(TABLES / "qualtrics.csv"), read(TABLES / "footer.csv")
    assert (survey.column("q1"), report.column("subject")) == (
        ["The box was wet"],
        ["Late", "Refund"],
    )
    assert 'lines 2 to 3 (from "Start Date") are left out' in survey.said
    assert 'lines 6 to 8 (from "Cases report") are left out' in report.said


def test_what_only_resembles_a_footer_is_a_row(read):
    assert read("kind,n\nTotal,3\nOther,4\n").column("kind") == ["Total", "Other"]
    assert read("text,label\nlate,a\n\nlost,\n").column("text") == ["late", "lost"]


def test_a_repeated_header_is_no_record(read):
    outcome = read("id,text\n1,a\nid,text\n2,b\nid,text\n3,c\n")
    assert (outcome.column("text"), outcome.said.count("the header again")) == ([*"abc"], 1)


def test_every_column_of_a_name_is_read_and_written(read):
    outcome = read(TABLES / "jira-dup.csv", "--columns", "Summary,Comment", "--json")
    comments = ["Thanks", "It broke again", "I want a refund"]
    assert [list(state.values()) for state in outcome.states] == [["Login", *comments]]
    [row] = read_lines(outcome.out)
    assert [row["Comment"], row["Comment 2"], row["Comment 3"]] == comments


def test_a_name_may_hold_commas(read):
    name = "What went wrong, if anything?"
    assert read(TABLES / "forms.csv", "--columns", name).states == ["Late"]
    assert len(read(TABLES / "forms.csv", "--columns", f"{name},Timestamp").states[0]) == 2
    record = json.dumps({"a": 1, name: "Late"})
    assert read(record, "--columns", name, name="in.jsonl").states == ["Late"]


# ---- The delimiter ----


def test_prose_is_not_cut_at_its_commas(read):
    outcome = read(TABLES / "onecol-commas.csv")
    assert outcome.states == (TABLES / "onecol-commas.csv").read_text().splitlines()[1:]


PROSE = {
    "semicolons": ["Late; again", "Wet; torn", "Lost; gone"],
    "no spaces": ["Hello,my parcel is very late", "Hi,refund me", "Thanks,good"],
    "thousands": ["I paid 1,000 euros, and nothing came", "It cost 2,500, sadly", "Fine"],
    "one line": ["Well, well, well"],
    "uneven": ["Hi, late", "Wet, torn, lost", "Fine"],
}


@pytest.mark.parametrize("name", ["message", "Beschwerde"])
@pytest.mark.parametrize("kind", PROSE)
def test_nor_is_any_other(read, kind, name):
    assert read("\n".join([name, *PROSE[kind]])).states == PROSE[kind]


def test_one_column_below_comments(read):
    assert read("# Exported: May\n# Rows: 3\nmessage\n" + "\n".join(MESSAGES)).states == MESSAGES


def test_nor_are_lines_without_a_header(read):
    lines = ["Hello, my parcel is late", "Hi, please refund me", "Thanks, all good"]
    outcome = read("\n".join(lines), "--no-header", name="in.txt")
    assert (outcome.states, "give --delimiter ','" in outcome.said) == (lines, True)


def test_a_doubtful_cut_names_the_flag_that_undoes_it(read):
    content = "Hi, thanks\nSorry, late\n"
    assert "--delimiter none" in read(content).said
    assert read(content, "--delimiter", "none", "--no-header").states == content.splitlines()


# ---- Quotes ----


def test_quotes_in_a_file_of_tabs_join_no_rows(read):
    outcome = read(TABLES / "tsv-quotes.tsv")
    lines = (TABLES / "tsv-quotes.tsv").read_text().splitlines()[1:]
    assert ["\t".join(state.values()) for state in outcome.states] == lines
    assert "--quotes double" in outcome.said
    assert len(read(TABLES / "tsv-quotes.tsv", "--quotes", "double").states) == 3


def test_valid_csv_that_may_be_several_rows_is_one_with_a_notice(read):
    content = 'id,text\n1,"My parcel\n2,Refund\n3,It is 15"\n'
    outcome = read(content)
    assert (len(outcome.states), "lines 2 to 4 are read as one row" in outcome.said) == (1, True)
    assert read(content, "--quotes", "none").column("id") == ["1", "2", "3"]


def test_backslashes_and_stray_quotes_give_whole_records(read):
    texts = ['He said "never again", then left', 'Line one "x"\nline two', "fine"]
    assert read(TABLES / "backslash.csv").column("message") == texts
    letter = 'Hello,\nthe "deluxe" kettle leaks.\nRegards, a customer'
    outcome = read(TABLES / "stray-quote-multiline.csv")
    assert (outcome.column("message"), "lines 2 to 4" in outcome.said) == (
        [letter, "All good"],
        True,
    )


@pytest.mark.parametrize(
    "broken",
    ['1,"Hello\nit never ends\nRegards, Ann', '1,"He said "hi", then\nhe left, at once"'],
)
def test_no_fragment_of_a_broken_record_is_answered(read, broken):
    outcome = read(f"id,text\n{broken}\n2,fine\n", status=2)
    assert outcome.states == [{"id": "2", "text": "fine"}]
    assert broken.splitlines()[-1] in outcome.rows[0]["text"]


def test_short_lines_get_an_error_or_a_notice(read):
    outcome = read("id,text\n1,Hello\nand goodbye\n2,fine\n", status=2)
    assert "may be the rest of the row above" in outcome.rows[1]["error"]
    assert "line 3 has fewer cells" in read("text,label\nlate,a\nlost\n").said


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("seed", range(3))
def test_valid_csv_is_never_repaired(read, delimiter, seed):
    rng = random.Random(seed)
    cells = ["x" + "".join(rng.choices('ab ,;\t"\n\\', k=rng.randrange(12))) for _ in range(600)]
    rows = [["id", "a", "b"], *([str(i), *cells[2 * i : 2 * i + 2]] for i in range(300))]
    out = read(written(rows, delimiter=delimiter)).out.decode()
    back = [row[:3] for row in csv.reader(out.splitlines(keepends=True), delimiter=delimiter)]
    assert [[c.strip() for c in row] for row in back] == [[c.strip() for c in row] for row in rows]


# ---- Encodings ----


@pytest.mark.parametrize(
    ("name", "text"), [("cp1251", "Посылка не пришла"), ("gbk", "包裹还没有到")]
)
def test_an_assumed_encoding_gets_a_notice(read, name, text):
    said = read(TABLES / f"{name}.csv").said
    assert re.search("read as Windows-1252.*--encoding", said)
    outcome = read(TABLES / f"{name}.csv", "--encoding", name)
    assert (list(outcome.states[0].values())[1], "1252" in outcome.said) == (text, False)


@pytest.mark.parametrize("encoding", ["shift_jis", "iso-2022-jp", "utf-16le", "utf-8"])
def test_a_named_encoding_holds_across_blocks(read, encoding):
    rows = [["id", "text"], *([i, "表示が遅いソ" * 900] for i in range(20))]
    outcome = read(written(rows).encode(encoding), "--encoding", encoding)
    assert outcome.column("text") == [text for _, text in rows[1:]]


def test_bytes_that_are_not_in_the_named_encoding_spoil_their_row(read):
    outcome = read(b"id,text\n1,caf\xe9\n2,fine\n", "--encoding", "utf-8", status=2)
    assert (outcome.column("text"), "--encoding" in outcome.rows[0]["error"]) == (["fine"], True)


def test_other_files_get_that_notice_too(uniform_server, tmp_path):
    (tmp_path / "s.txt").write_text("café", encoding="cp1252")
    (tmp_path / "q.yaml").write_text("q: {type: noul, instructions: Déjà}", encoding="cp1252")
    words = "ask", "-m", uniform_server.url, "--state-file", "s.txt", "-q", "q.yaml"
    said = run(*words, cwd=tmp_path).stderr
    assert re.findall(r"(\S+) is not Unicode", said) == ["q.yaml", "s.txt"]


# ---- JSON ----

RECORDS = [{"id": i, "text": text} for i, text in enumerate(MESSAGES)]


def test_a_wrapped_list_is_a_table(read):
    outcome = read(TABLES / "zendesk.json")
    assert (outcome.column("description"), '"tickets"' in outcome.said) == (
        ["Late", "Refund"],
        True,
    )
    for indent in None, 2:
        assert (
            read(json.dumps({"a": {"b": RECORDS}}, indent=indent), name="in.json").states == RECORDS
        )
    piped = json.dumps({"data": RECORDS}).encode() + b"\n"
    assert read(Path("-"), stdin=piped).states == RECORDS


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
@pytest.mark.parametrize("indent", [None, 2])
def test_so_is_every_frame_of_pandas(read, orient, indent):
    content = pd.DataFrame(RECORDS).to_json(orient=orient, indent=indent)
    assert read(content, name="in.json").column("text") == MESSAGES


def test_several_lists_or_a_named_index_need_a_flag(read):
    content = json.dumps({"users": [{"name": "Ann"}], "tickets": RECORDS})
    assert "name that with --sheet" in read(content, name="in.json").said
    assert read(content, "--sheet", "tickets", name="in.json").states == RECORDS
    assert read(content, "--columns", "text", name="in.json").states == MESSAGES
    content = pd.DataFrame(RECORDS, index=[*"abc"]).to_json()
    assert "name its columns with --columns" in read(content, name="in.json").said
    assert read(content, "--columns", "text", name="in.json").states == MESSAGES


def test_a_chat_and_lines_of_records_with_lists_stay_as_they_are(read):
    chat = {"messages": [{"role": "user", "content": "Hi"}, {"role": "user", "content": "Late"}]}
    assert read(json.dumps(chat), name="in.json").states == [chat["messages"]]
    orders = [{"n": n, "items": RECORDS} for n in range(2)]
    assert read("\n".join(map(json.dumps, orders)), name="in.json").states == orders


def test_json_in_a_fence_is_no_csv(read):
    said = read(f"```json\n{json.dumps(RECORDS)}\n```", name="in.json", status=2).said
    assert "remove the Markdown fence" in said


def test_nan_is_null_and_half_a_pair_is_replaced(read):
    assert read(TABLES / "nan.jsonl").column("phone") == [None, 1.0]
    assert read(TABLES / "surrogate.jsonl").column("message") == ["Late \ufffd", "Refund"]
    content = r'[{"a": -Infinity, "b": "\ud83d\u0041\udc00\ud83d\ude00"}]'
    assert read(content, name="in.json").states == [{"a": None, "b": "\ufffdA\ufffd😀"}]
    assert "JSON has no NaN" in refusal(2, "ask", stdin=b'{"state": NaN}')


def test_html_is_refused_by_name():
    assert "a web page (HTML)" in refusal(2, "batch", "--noul", "Late?", TABLES / "html.xls")


def test_numbered_levels_that_may_count_from_one(uniform_server, tmp_path):
    words = "eval", "-m", uniform_server.url, "-q", TABLES / "stars.yaml"
    assert 'levels count from 0, so 1 is "bad"' in run(*words, TABLES / "stars14.csv").stderr
    (table := tmp_path / "a.csv").write_text("message,stars\nGreat,5\n")
    assert "write the levels' own words" in refusal(2, *words, table)
    for labels in ["0", "4"], ["bad", "good"]:
        table.write_text(written([["message", "stars"], *(["x" + a, a] for a in labels)]))
        assert "count from" not in run(*words, table).stderr


# ---- Fewer rows, gzip and progress ----

NUMBERS = "n\n" + "".join(f"{i}\n" for i in range(1000))


def test_limit_and_sample(read):
    assert read(NUMBERS, "--limit", 3).states == ["0", "1", "2"]
    outcome = read(NUMBERS, "--sample", 100)
    drawn = [*map(int, outcome.states)]
    assert (len(set(drawn)), sorted(drawn)) == (100, drawn)
    assert all(10 <= sum(n // 250 == quarter for n in drawn) <= 40 for quarter in range(4))
    assert "100 of 1000 rows" in outcome.said
    assert read(gzip.compress(NUMBERS.encode()), "--sample", 100).states == outcome.states
    assert len(read(NUMBERS, "--limit", 5, "--sample", 100).states) == 5


def test_a_sample_of_cases_keeps_their_ids(uniform_server, tmp_path):
    (table := tmp_path / "a.csv").write_text(
        written([["n", "q1"], *([i, "no"] for i in range(50))])
    )
    words = "eval", "-m", uniform_server.url, "--noul", "Late?", table
    eligo(*words, "--sample", 5, "-o", tmp_path / "r.jsonl")
    cases = read_lines((tmp_path / "r.jsonl").read_text())[1:-1]
    assert [case["id"] for case in cases] == [f"#{int(case['state']) + 1}" for case in cases]
    assert len(cases) == 5
    assert "the first rows alone" in run(*words, "--limit", 5).stderr


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl"])
def test_gzip_out(read, tmp_path, ending):
    for name in f"out.{ending}", f"out.{ending}.gz":
        read(NUMBERS, "--limit", 50, "-o", tmp_path / name)
    plain = (tmp_path / f"out.{ending}").read_bytes()
    assert gzip.decompress((tmp_path / f"out.{ending}.gz").read_bytes()) == plain
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold memory of their own")
def test_an_endless_line_in_gzip_is_refused_under_a_cap():
    bomb = gzip.compress(b"a" * (32 << 20)) * 64
    assert "limit of 64 MiB" in refusal(2, "batch", "--noul", "x", stdin=bomb, **capped(256, 30))


def test_a_log_gets_progress_with_units(tmp_path):
    def respond(http, call):
        if call.json["state"] == "0":
            threading.Event().wait(5.1)
        http.reply(reply_of(call.json, uniform))

    (tmp_path / "in.csv").write_text("n\n" + "".join(f"{i}\n" for i in range(20)))
    with Scripted(respond) as server:
        words = command("batch", "-m", server.url, "--noul", "x", tmp_path / "in.csv")
        said = subprocess.run(words, capture_output=True, text=True).stderr
    assert re.search(
        r"^eligo: done: 8 rows \(3\d%\), .* (rows a second|s each), .* s left$", said, re.M
    )
