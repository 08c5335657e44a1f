"""The playground, in Chromium."""

import base64
import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from support.media import SAMPLES
from support.scripted import dead_url
from support.server import Server

pytest_plugins = ["support.browser"]

MARKUP = "<img src=x onerror=document.title='hacked'> '$(touch x)' \\ \"\nEND"


@pytest.fixture
def page(tab, server):
    tab.goto(server.url)
    expect(tab.get_by_label("Model")).to_have_value("tiny")
    return tab


def ask(page, how=None):
    """The request that the page sends, and its reply, once that is shown."""
    with page.expect_response("**/v1/systemone") as caught:
        (how or page.get_by_role("button", name="Ask", exact=True).click)()
    assert caught.value.ok, caught.value.text()
    expect(page.get_by_role("status")).to_have_text("Answered by tiny")
    return caught.value.request.post_data_json, caught.value.json()


def test_every_example_is_answered_with_bars_and_figures(page):
    examples = page.get_by_role("group", name="Examples").get_by_role("button").all()
    assert len(examples) == 4
    for example in examples:
        example.click()
        expect(page.locator("#media li")).to_have_count(int("picture" in example.inner_text()))
        request, reply = ask(page)
        chances = [
            p
            for a in reply["answers"].values()
            for p in ([a["noul"], 1 - a["noul"]] if "noul" in a else a["probabilities"].values())
        ]
        assert page.locator(".percent").all_inner_texts() == [f"{p:.1%}" for p in chances]
        widths = page.locator(".bar").evaluate_all(
            "bars => bars.map(bar => parseFloat(bar.style.width) / 100)"
        )
        assert widths == pytest.approx(chances, abs=1e-4)
        expect(page.locator("#facts")).to_contain_text(
            f"Input tokens{reply['usage']['input_tokens']}"
        )
    assert len(request["images"]) == 1


def test_a_request_by_keyboard_alone(page):
    def tab_to(name):
        for _ in range(80):
            page.keyboard.press("Tab")
            if (
                page.evaluate(
                    "document.activeElement.ariaLabel ?? document.activeElement.innerText"
                )
                == name
            ):
                return
        pytest.fail(f"Tab never reaches {name}")

    for _ in range(3):
        tab_to("Remove this question")
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")  # the focus is now on "Add a question"
    page.keyboard.type("Which floor?")
    for key in "Shift+Tab", "ArrowDown":
        page.keyboard.press(key)
    for name in "10", "2":
        tab_to("Option")
        page.keyboard.type(name)
    request, _ = ask(page, lambda: page.keyboard.press("Control+Enter"))
    assert request["questions"] == {
        "q1": {
            "type": "choice",
            "instructions": "Which floor?",
            "criteria": {"10": None, "2": None},
        }
    }
    assert (
        [*request["questions"]["q1"]["criteria"]]
        == page.locator(".label").all_inner_texts()
        == ["10", "2"]
    )


def test_user_text_stays_text_on_the_page_and_in_what_is_copied(page, tmp_path):
    page.get_by_role("textbox", name="State").fill(MARKUP)
    for label in "Question", "Option":
        page.get_by_role("textbox", name=label, exact=True).first.fill(MARKUP.split("\n")[0])
    page.locator("#files").set_input_files(SAMPLES / "small.png")
    expect(page.locator("#media li")).to_have_count(1)
    _, reply = ask(page)
    assert page.locator(".answer h3").first.inner_text() == MARKUP.split("\n")[0]
    assert (page.title(), page.locator("aside img").count()) == ("Eligo playground", 0)
    for name, program in ("curl", "sh"), ("Python", sys.executable):
        page.get_by_role("button", name=f"Copy as {name}").click()
        expect(page.get_by_role("status")).to_have_text(f"Copied as {name}")
        code = page.evaluate("navigator.clipboard.readText()")
        assert (
            json.loads(subprocess.check_output([program], input=code.encode(), cwd=tmp_path))
            == reply
        )
    assert not (tmp_path / "x").exists()


@pytest.mark.thorough
def test_a_dropped_clip_and_the_camera(page):
    drop = """content => {
        const dataTransfer = new DataTransfer();
        const bytes = Uint8Array.from(atob(content), c => c.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], "a.webm", {type: "video/webm"}));
        const details = {dataTransfer, bubbles: true, cancelable: true};
        document.body.dispatchEvent(new DragEvent("drop", details));
    }"""
    page.evaluate(drop, base64.b64encode((SAMPLES / "clip.webm").read_bytes()).decode())
    for count, action in (2, "Take a photo"), (3, "Record 4 seconds"):
        page.get_by_role("button", name="Camera", exact=True).click()
        page.get_by_role("button", name=action).click()
        expect(page.locator("#media li")).to_have_count(count)
    for _ in range(2):
        page.get_by_role("button", name="Remove this question").first.click()
    request, reply = ask(page)
    assert (len(request["images"]), len(request["videos"])) == (1, 2)
    assert reply["usage"]["input_tokens"] > 300 + 3 * 12 + 3 * 192  # 3 s or more of the recording


def test_errors_are_shown(page):
    page.get_by_label("JSON").check()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The state is not JSON")
    page.get_by_label("JSON").uncheck()
    page.get_by_role("textbox", name="Option", exact=True).first.fill("billing")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text('"billing" is given twice')


def test_light_dark_and_a_narrow_screen(page):
    ground = page.locator("body")
    expect(ground).to_have_css("background-color", "rgb(245, 246, 244)")
    page.emulate_media(color_scheme="dark")
    expect(ground).to_have_css("background-color", "rgb(17, 22, 21)")
    page.get_by_role("button", name="Use the light theme").click()
    expect(ground).to_have_css("background-color", "rgb(245, 246, 244)")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_key_is_asked_for_and_is_not_copied(tab, make):
    with Server("-m", make(), "--api-key", "secret") as server:
        tab.goto(server.url)
        expect(tab.get_by_role("alert")).to_contain_text("needs an API key")
        tab.keyboard.type("secret\n")
        expect(tab.get_by_label("Model")).to_have_value("tiny")
        ask(tab)
        expect(tab.locator("#code")).to_contain_text("$ELIGO_API_KEY")
        assert "secret" not in tab.locator("#code").inner_text()


def test_a_router_leaves_the_page_its_decision_models(tab, make, tmp_path):
    (config := tmp_path / "router.yaml").write_text(f"router: {{backends: {{a: '{dead_url()}'}}}}")
    with Server("-m", make(), "--config", config) as server:
        tab.goto(server.url)
        expect(tab.get_by_label("Model").locator("option")).to_have_text(["tiny"])
        ask(tab)
    tab.get_by_role("button", name="Ask", exact=True).click()
    expect(tab.get_by_role("alert")).to_have_text("The server cannot be reached.")
    with Server("--config", config) as server:
        tab.goto(server.url)
        expect(tab.get_by_role("alert")).to_contain_text("only routes chats")


def test_stages_a_failure_an_action_and_a_notice_are_shown(tab, make, tmp_path):
    calibration = {"format": "eligo-calibration", "version": 2, "threshold": 0}
    calibration |= {"questions": [{"id": "other", "wording": "0" * 16}], "question_sets": []}
    (tmp_path / "c.json").write_text(json.dumps(calibration))
    stages = [{"decider": "<b>é, 5%", "threshold": 2}, {"decider": "large"}]
    deciders = {
        "tiny": {"cascade": stages, "calibration": "c.json"},
        "<b>é, 5%": str(make()),
        "large": dead_url(),
    }
    (config := tmp_path / "deciders.json").write_text(json.dumps({"deciders": deciders}))
    with Server("--config", config) as server:
        tab.goto(server.url)
        expect(tab.get_by_label("Model")).to_have_value("tiny")
        _, reply = ask(tab)
    hints = tab.locator(".answer .hint").all_inner_texts()
    assert [hint.endswith("answered by <b>é, 5%") for hint in hints] == [True] * len(
        reply["answers"]
    )
    assert tab.locator(".warning").all_inner_texts() == [
        "A stage failed, so another's answer stands. large: the connection failed",
        "Note: the calibration was made for other questions.",
    ]
    expect(tab.locator("#facts div").first).to_have_text("Actionreview")


def test_the_form_outlasts_a_reload_with_a_nouls_meanings(page):
    page.get_by_role("textbox", name="State").fill(MARKUP)
    page.get_by_role("button", name="Add a question").click()
    page.keyboard.type("Is it late?")
    page.get_by_label("What yes means").last.fill("after the promised day")
    page.get_by_label("What no means").last.fill("in time")
    before, _ = ask(page)
    page.reload()
    expect(page.get_by_label("Model")).to_have_value("tiny")
    after, _ = ask(page)
    assert json.dumps(after) == json.dumps(before)
    assert after["state"] == MARKUP
    meanings = {"true": "after the promised day", "false": "in time"}
    assert after["questions"]["q1"]["criteria"] == meanings
