"""Messages whose labels follow from their words, which even a random encoder can learn."""

import csv
import json
import random

CUES = {"billing": "charge", "shipping": "parcel", "support": "code"}
FILLERS = "the was and of state is not in it to read every".split()
QUESTIONS = {
    "team": {"type": "choice", "instructions": "Which team?", "criteria": dict.fromkeys(CUES)},
    "urgent": {"type": "noul", "instructions": "Is it urgent?"},
    "mood": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "cross", "angry"]},
}
MOODS = {"calm": "answer", "cross": "item", "angry": "order"}


def message(rng):
    team, mood, urgent = rng.choice(list(CUES)), rng.choice(list(MOODS)), rng.random() < 0.4
    words = [CUES[team], MOODS[mood], *["late"] * urgent] * 2 + rng.choices(FILLERS, k=5)
    rng.shuffle(words)
    return {
        "text": " ".join(words),
        "team": team,
        "urgent": "yes" if urgent else "no",
        "mood": mood,
    }


def messages(count, seed=0):
    rng = random.Random(seed)
    return [message(rng) for _ in range(count)]


def label_of(text, question):
    words = text.split()
    if question == "urgent":
        return "yes" if "late" in words else "no"
    return next(k for k, cue in (CUES if question == "team" else MOODS).items() if cue in words)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_questions(path, *ids, questions=QUESTIONS):
    path.write_text(json.dumps({key: questions[key] for key in ids or questions}))
    return path
