"""A folder as a phone, a camera or a NAS leaves it."""

import csv
import json
import shutil
import zipfile

import pytest

from support.media import SAMPLES
from support.running import run
from support.tables import CASES


def test_clutter_is_counted_and_nothing_is_asked_about_its_bytes(make, tmp_path):
    done = run("batch", "-m", make(), "--noul", "Late?", CASES / "folder", "-o", tmp_path / "a.csv")
    photo, mail, pdf = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (photo["file"], photo["error"], mail["q1"], pdf["q1"]) == ("a.jpg", "", "", "")
    assert "mail.eml: this is mail in base64" in mail["error"]
    assert "plain.pdf: the PDF cannot be read" in pdf["error"]
    assert (done.returncode, json.loads(done.stdout)["skipped_files"]) == (2, 3)
    assert "skipped 2 sidecars (such as IMG_1.AAE), 1 thumbnail (@eaDir/" in done.stderr


def test_other_clutter_and_what_only_resembles_it(read, tmp_path):
    clutter = ["a.jpg.json", "a.JPG.supplemental-me.json", "a.jpg(1).json", "a.xmp", "GX01.THM"]
    clutter += ["._a.txt", "__MACOSX/a.txt", "~$a.xlsx", "Thumbs.db"]
    own = {"a.json": '"one"', "b.txt": "BMW is late", "c.eml": "From: a@example.com\n\nLate"}
    for name, text in (dict.fromkeys(clutter, "{}") | own).items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    assert read(tmp_path / "in").states == ["one", own["b.txt"], own["c.eml"]]


FILES = {
    "a.jpg": (b"<!DOCTYPE html><p>Not found", "this is a web page"),
    "a.mp4": (b"Dear sirs", "neither a photo"),
    "a.svg": (b"<svg/>", "an SVG drawing"),
    "a.rtf": (b"{\\rtf1 late}", "rich text"),
    "a.msg": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old Office file"),
    "a.mbox": (b"From a Mon 10:00\nFrom: a\n\nOne\n\nFrom b Mon 11:00\nFrom: b\n\nTwo", "several"),
    "no ending": ((SAMPLES / "clip.mp4").read_bytes()[:999], "truncated"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_cannot_be_read_gets_an_error_by_name(read, tmp_path, name):
    (folder := tmp_path / "in").mkdir()
    (folder / name).write_bytes(FILES[name][0])
    outcome = read(folder, status=2)
    assert (outcome.states, f"{name}: " in outcome.rows[0]["error"]) == ([], True)
    assert FILES[name][1] in outcome.rows[0]["error"]


def test_an_office_document_is_no_text(read, tmp_path):
    (folder := tmp_path / "in").mkdir()
    with zipfile.ZipFile(folder / "a.docx", "w") as archive:
        archive.writestr("word/document.xml", "<w/>")
    assert "an Office document" in read(folder, status=2).rows[0]["error"]


def test_encoding_applies_to_its_text_files(read, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.txt").write_text("Посылка", encoding="cp1251")
    assert "a.txt is not Unicode" in read(folder).said
    assert read(folder, "--encoding", "cp1251").states == ["Посылка"]


def test_from_and_to_apply_to_its_clips(make, tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(SAMPLES / "clip.mp4", folder)
    flags = "-m", make(), "--noul", "x", "--from", 1, "--to", 2, "--json"
    row = json.loads(run("batch", *flags, folder, "--probabilities").stdout)
    reply = json.loads(run("ask", *flags, "--video", folder / "clip.mp4").stdout)
    assert row["q1:yes"] == reply["answers"]["q1"]["noul"]
