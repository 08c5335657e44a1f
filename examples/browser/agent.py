"""Shops from screenshots. The model reads, and the code compares and keeps the rules."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, sync_playwright

import eligo
from goals import GOALS, Goal

SURE = 0.6  # under this, it abstains
MOST_STEPS = 5
MARK = """elements => {
    for (const old of document.querySelectorAll("mark")) old.remove();
    elements.forEach((element, i) => {
        const mark = document.body.appendChild(document.createElement("mark"));
        const box = element.getBoundingClientRect();
        mark.textContent = i + 1;
        const place = `left: ${box.left + scrollX}px; top: ${box.top + scrollY}px`;
        mark.style = `position: absolute; ${place}; padding: 0 4px`;
    });
}"""
LABEL = "e => (e.labels[0] ?? e).textContent.trim() + (e.value ? ' (filled in)' : '')"
LACKING = "e => e.type == 'submit' && [...e.form.elements].some(f => f.required && !f.value.trim())"


def choice(instructions: str, options: Any) -> dict[str, Any]:
    criteria = options if isinstance(options, dict) else dict.fromkeys(map(str, options))
    return {"type": "choice", "instructions": instructions, "criteria": criteria}


CARD = {
    "genre": choice("What is its genre?", ["crime", "travel", "cookery", "science", "poetry"]),
    "price": choice("What is its price in euros?", range(5, 31)),
    "stars": choice("How many stars has it?", range(1, 6)),
}


def sure_answers(reply: dict[str, Any]) -> dict[str, str]:
    answers = reply["answers"].items()
    return {key: a["choice"] for key, a in answers if a["probabilities"][a["choice"]] >= SURE}


def mark(page: Page, selector: str) -> list[Locator]:
    page.locator(selector).evaluate_all(MARK)
    return page.locator(selector).all()


def read_cards(decider: eligo.Decider, page: Page) -> list[dict[str, str]]:
    requests = [
        {"state": {"card": number}, "images": card.screenshot(), "questions": CARD}
        for number, card in enumerate(mark(page, "article"), 1)
    ]
    return [sure_answers(reply) for reply in decider.batch(requests)]


def pick(cards: list[dict[str, str]], goal: Goal) -> int | None:
    """None if no card fits, or if one that might could not be read."""
    key = "stars" if goal.best == "best rated" else "price"
    fitting = [
        i for i, card in enumerate(cards) if goal.genre in (None, card.get("genre", goal.genre))
    ]
    if not fitting or any(key not in cards[i] or "genre" not in cards[i] for i in fitting):
        return None
    return (min if goal.best == "cheapest" else max)(fitting, key=lambda i: int(cards[i][key]))


def check_out(decider: eligo.Decider, page: Page, goal: Goal) -> str:
    for _ in range(MOST_STEPS):
        controls = mark(page, "form input, form button")
        marks = {str(i): control.evaluate(LABEL) for i, control in enumerate(controls, 1)}
        questions = {
            "next": choice("Which mark should be used next?", marks | {"none": "Stop here"}),
            "detail": choice("If that is a field, which detail belongs in it?", goal.details),
        }
        state = {"goal": "Fill in the form with these details, then pay", "details": goal.details}
        step = sure_answers(decider.system_one(state, questions, page.locator("form").screenshot()))
        if step.get("next", "none") == "none":
            return "abstained at the checkout"
        control = controls[int(step["next"]) - 1]
        if control.evaluate(LACKING):
            return "held back: a required field is empty"
        if control.get_attribute("type"):
            control.click()
        elif step.get("detail") == control.get_attribute("name"):
            control.fill(goal.details[step["detail"]])
        if page.evaluate("shop.paid"):
            return "paid"
    return "gave up"


def pursue(decider: eligo.Decider, page: Page, cards: list[dict[str, str]], goal: Goal) -> str:
    page.reload()
    chosen = pick(cards, goal)
    if chosen is None:
        return "abstained"
    page.locator("article button").nth(chosen).click()
    return check_out(decider, page, goal) if goal.details else "in the basket"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", "-m")
    decider, reached = eligo.load(parser.parse_args().model), 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 840, "height": 600})
        page.goto(Path(__file__).resolve().with_name("shop.html").as_uri())
        cards = read_cards(decider, page)
        page.screenshot(path="marks.png")
        for goal in GOALS:
            outcome, shop = pursue(decider, page, cards, goal), page.evaluate("shop")
            order = goal.details | {"note": ""} if goal.pays else None
            right = shop == {"basket": goal.book, "paid": order}
            reached += right
            print(f"{'ok  ' if right else 'FAIL'} {goal}: {outcome}")
    print(f"{reached} of {len(GOALS)} goals")


if __name__ == "__main__":
    main()
