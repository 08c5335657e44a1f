"""The page of eligo review, in Chromium. ELIGO_SCREENSHOTS names a folder for screenshots."""

import os
import random
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from support.lessons import label_of, messages, read_table, write_questions, write_table
from support.media import encoded, write_clip
from support.review import Review
from support.running import outside, run

pytest_plugins = ["support.browser"]

MARKUP = "<img src=x onerror=document.title='hacked'> '); DROP TABLE rows; --"
UNNAMED = """[...document.querySelectorAll('input, select, textarea, button, a, progress')]
  .filter((c) => c.checkVisibility())
  .filter((c) => !(c.ariaLabel || c.labels?.length || c.getAttribute('aria-labelledby') ||
                   (c.matches('a, button') && c.textContent.trim())))
  .map((c) => c.outerHTML)"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def look_at(page, name):
    """Every control has a name, and a phone need not scroll sideways."""
    assert page.evaluate(UNNAMED) == []
    for width, scheme in (390, "light"), (1200, "dark"), (1200, "light"):
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("ELIGO_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"))


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).press("Enter")


def go(page, step):
    press(page, step, "link")
    expect(page.get_by_role("link", name=step, exact=True)).to_have_attribute(
        "aria-current", "step"
    )


def drop(page, path):
    script = """([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    expect(page.get_by_role("button", name="Choose a file")).to_be_visible()
    page.evaluate(script, [path.name, path.read_text()])


def shown_row(page):
    page.wait_for_selector("#row[aria-busy=false] #accept:enabled, #error:visible")
    assert page.locator("#error").is_hidden(), page.locator("#error").inner_text()
    return int(page.locator("#row-title").inner_text().removeprefix("Row "))


def label_by_keys(page, count, answer_of):
    """answer_of(row's number) is the right option."""
    for _ in range(count):
        number = shown_row(page)
        answer, options = answer_of(number), page.locator("#row-answers .label").all_inner_texts()
        if page.locator("#row-answers .best .label").all_inner_texts() == [answer]:
            page.keyboard.press("Enter")
        elif answer in options:
            page.keyboard.press(str(options.index(answer) + 1))
        else:
            page.keyboard.press("/")
            page.keyboard.insert_text(answer)
            page.keyboard.press("Enter")
        page.wait_for_selector(f"#status:text-is('Row {number} saved')")
    shown_row(page)


def accuracy(page, review):
    """In percent, once the page shows it."""
    figure = f"{100 * review.api('GET', 'quality')['report']['cases']['accuracy'] + 1e-9:.1f}"
    go(page, "Quality")
    expect(page.locator("#figures dd").first).to_have_text(f"{figure}%")
    return float(figure)


def start(page, review, rows):
    """Leaves the form, and begins to review when all rows are answered."""
    press(page, "Answer the rows")
    expect(page.locator("#row")).to_be_visible()
    review.answered(rows)
    page.reload()


def whole_job(page, review, name, rows, labels, answer_of, max_error):
    """From the form to the downloads. Returns the accuracy before and after learning."""
    look_at(page, f"{name}-questions")
    start(page, review, rows)
    shown_row(page)
    look_at(page, f"{name}-review")
    label_by_keys(page, labels[0], answer_of)
    go(page, "Quality")
    press(page, "Label random rows")
    expect(page.locator("#row-kind")).to_contain_text("Drawn at random")
    label_by_keys(page, labels[1], answer_of)
    before = accuracy(page, review)
    go(page, "Improve")
    page.get_by_label("On top of").fill(review.api("GET", "versions/0")["model"])
    press(page, "Learn")
    expect(page.locator("#trial-verdict")).to_contain_text(
        f"goes from {before}% to", timeout=600_000
    )
    after = float(re.search(r"to ([\d.]+)%", page.locator("#trial-verdict").inner_text())[1])
    look_at(page, f"{name}-improve")
    press(page, "Keep it")
    expect(page.get_by_role("status")).to_have_text("Version 2 is in use")
    review.answered(rows)
    page.get_by_label("Errors allowed").fill(str(max_error))
    press(page, "Certify")
    expect(
        page.get_by_role("status")
        .or_(page.locator("#error"))
        .filter(has_text=re.compile("Certified|error"))
    ).to_contain_text("Certified")
    print(name, before, after, page.get_by_role("status").inner_text())
    review.answered(rows)
    go(page, "Quality")
    expect(page.locator("#figures dd").first).to_have_text(f"{after}%")
    look_at(page, f"{name}-quality")
    go(page, "Take away")
    look_at(page, f"{name}-take")
    for file in "sorted.csv", "questions.json", "heads.learned", "calibration.json":
        with page.expect_download() as caught:
            press(page, f"Download {file}")
        caught.value.save_as(file)
    done = run(*shlex.split(page.locator("#batch-command").inner_text())[1:])
    assert done.returncode == 0, done.stderr
    with closing(sqlite3.connect("eligo.review")) as database:
        labelled = {row for (row,) in database.execute("SELECT row FROM labels")}
    pairs = zip(read_table(Path("sorted.csv")), read_table(Path("answers.csv")), strict=True)
    for number, (ours, theirs) in enumerate(pairs, 1):
        assert number in labelled or {key: ours[key] for key in theirs} == theirs
    assert len(labelled) == sum(labels) < rows
    return before, after


def table_job(page, model, table, questions):
    expect(page.get_by_role("button", name="Try a sample")).to_be_visible()
    look_at(page, "rows")
    drop(page, table)
    expect(page.get_by_label("Column text")).to_have_value("columns")
    page.locator("#questions-file").set_input_files(questions)
    expect(page.get_by_label("Id", exact=True)).not_to_have_value("q1")
    page.get_by_label("Model", exact=True).fill(str(model))


def test_from_a_dropped_table_to_a_command(tab, fixed, tmp_path):
    rows = [{"text": f"{row['text']} {MARKUP}"} for row in messages(200)]
    table = write_table(tmp_path / "it's $(mine).csv", rows)
    with Review() as review:
        tab.goto(review.url)
        table_job(tab, fixed("tiny-bert"), table, write_questions(tmp_path / "q.json", "team"))
        before, after = whole_job(
            tab, review, "tiny", 200, (90, 50), lambda n: label_of(rows[n - 1]["text"], "team"), 45
        )
        assert after > before + 20
        go(tab, "Review")
        expect(tab.locator("#row-state")).to_contain_text(MARKUP)
        assert tab.title() == "Eligo review"


def test_the_sample_several_questions_undo_and_a_second_tab(tab, fixed, make):
    with Review() as review:
        tab.goto(review.url)
        press(tab, "Try a sample")
        expect(tab.get_by_label("Column message")).to_have_value("columns")
        tab.get_by_label("Model", exact=True).fill(str(fixed("tiny-bert")))
        press(tab, "Add a question")
        tab.keyboard.type("Is it urgent?")
        tab.get_by_label("What yes means").fill("today")
        tab.get_by_label("What no means").fill("later")
        tab.locator("#rules").fill("- q1 over 0.5: now")
        press(tab, "Answer the rows")
        expect(tab.locator("#row-state")).to_contain_text("encoder cannot answer a noul")
        go(tab, "Questions")
        tab.get_by_label("Model", exact=True).fill(str(make()))
        press(tab, "Try it")
        press(tab, "Keep it")
        expect(tab.get_by_role("status")).to_have_text("Version 2 is in use")
        go(tab, "Review")
        number = shown_row(tab)
        version = review.api("GET", "versions/0")
        assert version["questions"][1]["options"] == [["no", "later"], ["yes", "today"]]
        tab.keyboard.press("3")
        tab.wait_for_selector("#row[aria-busy=false] .answer + .active")
        tab.keyboard.press("2")
        expect(tab.get_by_role("status")).to_have_text(f"Row {number} saved")
        assert review.api("GET", f"rows/{number}")["label"] == {"team": "billing", "q1": "yes"}
        shown_row(tab)
        tab.keyboard.press("u")
        expect(tab.locator("#row-title")).to_have_text(f"Row {number}")
        assert shown_row(tab) == number
        assert review.api("GET", "status")["labelled"] == 0
        review.label({"id": number, "revision": 0}, {"team": "sales", "q1": "no"})
        tab.keyboard.press("Enter")
        expect(tab.locator("#error")).to_contain_text("labelled in another tab")
        assert tab.locator("#row-answers .best .label").all_inner_texts() == ["sales", "no"]
        tab.reload()
        shown_row(tab)
        tab.get_by_label("Label by").select_option("queue")
        expect(tab.locator("#row-answers h3")).to_have_text(["Which queue does it belong in?"])
        number = shown_row(tab)
        tab.locator("#row-title").press("1")
        expect(tab.get_by_role("status")).to_have_text(f"Row {number} saved")
        assert review.api("GET", f"rows/{number}")["labelled_queue"] == "now"


def write_media(folder, count):
    """Red and blue photos and clips, in formats that no browser shows. Returns the colours."""
    folder.mkdir()
    rng, colours = np.random.default_rng(0), []
    for i in range(count):
        colours.append(rng.choice(["red", "blue"]).item())
        pixels = rng.integers(0, 70, (96, 128, 3), dtype=np.uint8)
        pixels[..., 0 if colours[-1] == "red" else 2] += 180
        if i % 20:
            (folder / f"{i:03}.tiff").write_bytes(encoded(pixels, "TIFF"))
        else:
            write_clip(folder / f"{i:03}.avi", [pixels] * 10, 10, "-c:v", "mpeg4")
    return colours


def choose_folder(page, folder, model):
    expect(page.get_by_role("button", name="Choose a folder")).to_be_visible()
    page.locator("#folder").set_input_files(folder)
    page.get_by_label("Question", exact=True).last.fill("Which team's shirt is it?")
    for field, name in zip(
        page.get_by_label("Option", exact=True).all(), ["home", "away"], strict=True
    ):
        field.fill(name)
    page.get_by_label("Model", exact=True).fill(str(model))


def test_a_photo_shows_and_a_clip_plays(tab, make, tmp_path):
    write_media(tmp_path / "shirts", 2)
    with Review() as review:
        tab.goto(review.url)
        choose_folder(tab, tmp_path / "shirts", make())
        start(tab, review, 2)
        for name, selector, shown in (
            (
                "000.avi",
                "video",
                "(v) => new Promise((done) => { v.ontimeupdate = () => done(v.videoWidth); })",
            ),
            ("001.tiff", "img", "(image) => image.decode().then(() => image.naturalWidth)"),
        ):
            shown_row(tab)
            tab.locator("#next").get_by_role("button", name=name).click()
            shown_row(tab)
            assert tab.locator(f"#row-media {selector}").evaluate(shown) == 128


@pytest.mark.thorough
@pytest.mark.real_weights
def test_banking77_with_minilm(tab, minilm, tmp_path):
    cases = random.Random(0).sample(read_table(outside("ELIGO_BANKING77") / "test.csv"), 2000)
    options = dict.fromkeys(sorted({case["category"] for case in cases}))
    asked = {"intent": {"type": "choice", "instructions": "What is it about?", "criteria": options}}
    table = write_table(tmp_path / "messages.csv", [{"text": case["text"]} for case in cases])
    with Review() as review:
        tab.goto(review.url)
        table_job(tab, minilm, table, write_questions(tmp_path / "q.json", questions=asked))
        before, after = whole_job(
            tab, review, "banking", 2000, (750, 50), lambda n: cases[n - 1]["category"], 15
        )
        assert after > before


@pytest.mark.thorough
@pytest.mark.real_weights
def test_photos_and_clips_with_smolvlm(tab, smolvlm, tmp_path):
    colours = write_media(tmp_path / "shirts", 50)
    with Review() as review:
        tab.goto(review.url)
        choose_folder(tab, tmp_path / "shirts", smolvlm)
        before, after = whole_job(
            tab,
            review,
            "media",
            50,
            (30, 12),
            lambda n: "home" if colours[n - 1] == "red" else "away",
            30,
        )
        assert after > before
