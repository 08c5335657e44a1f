"""docs/tutorial.md, as it stands there. PolyAI's labels stand in for the reader's."""

import csv
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from conftest import USERS_ENVIRONMENT
from support.review import Review
from support.running import ROOT, SANITIZED, on_terminal, outside
from support.server import Server

PAGE = (ROOT / "docs/tutorial.md").read_text()
STEPS = [
    (command, [line for line in shown.splitlines() if line != "..."])
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL)
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE)
]
[QUESTIONS] = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
NUMBER = r"\d+(?:\.\d+)?"


def label_as_the_page_says(review):
    intents = "|".join(re.findall(r"topics=['\"](?:\$topics\|)?(.*)['\"]", PAGE)).split("|")
    topics = dict(zip(intents, re.findall(r"^    (.+?):", QUESTIONS, re.MULTILINE), strict=True))
    with open("train.csv", encoding="utf-8", newline="") as file:
        known = [row for row in csv.DictReader(file) if row["category"] in topics]

    def answer(start):
        row = next(row for row in known if row["text"].strip().startswith(start.strip()))
        return {"topic": topics[row["category"]]}

    unsure, searched, drawn = map(int, re.findall(r"^\| (\d+) \|", PAGE, re.MULTILINE))
    review.answered(int(re.search(r"the (\d+) messages", PAGE)[1]))
    review.label_many("unsure", unsure, answer)
    for _ in range(searched):
        row = review.queue(search="lost")[0]
        review.label(row, answer(row["text"]))
    review.label_many("random", drawn, answer)


def words_of(line):
    return " ".join(re.sub(NUMBER, "N", re.sub("[█·]", "", line)).split())


def check_output(shown, output):
    """The same words. Another CPU rounds otherwise, and so has other rows labelled."""
    lines = re.sub(r".*\x1b\[K|\x1b\[[\d;]*m", "", output).splitlines()
    for line in shown:
        same = [found for found in lines if words_of(found) == words_of(line)]
        assert same, (line, output)
        for pattern in r"right: ([\d.]+)%", r"^> .* ([\d.]+)%":
            if wanted := re.search(pattern, line):
                found = float(re.search(pattern, same[0])[1])
                assert found == pytest.approx(float(wanted[1]), abs=5 if "right" in line else 20)


@pytest.mark.real_weights
@pytest.mark.skipif(SANITIZED, reason="sanitizers are not shipped")
def test_the_tutorial(minilm, tmp_path, monkeypatch):
    shutil.copy(outside("ELIGO_BANKING77") / "train.csv", tmp_path)  # in place of curl
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_CACHE", str(minilm.parents[2]))
    (tmp_path / "questions.yaml").write_text(QUESTIONS)
    shell = [command for command, _ in STEPS if not command.startswith(("eligo", "curl"))]
    subprocess.run(["bash", "-ec", "\n".join(shell)], check=True, env=USERS_ENVIRONMENT)

    address = "http://127.0.0.1:9931"
    with ExitStack() as stack:
        for command, shown in STEPS:
            if not command.startswith("eligo"):
                continue
            _, name, *words = shlex.split(command.replace("http://127.0.0.1:9931", address))
            if name == "review":
                with Review(*words) as review:
                    label_as_the_page_says(review)
            elif name == "serve":
                address = stack.enter_context(Server(*words)).url
            else:
                check_output(shown, on_terminal(name, *words))
    assert address != "http://127.0.0.1:9931"
    assert (tmp_path / "sorted.csv").read_text().startswith("text,topic,topic_probability,action")
