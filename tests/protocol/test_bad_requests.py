"""A bad request gets a message that names the field or the byte."""

import json

import pytest

from support.running import ask, eligo, refusal


def asking(question):
    return json.dumps({"state": "x", "questions": {"q": question}})


def with_state(text):
    return f'{{"state":{text},"questions":{{"q":{{"type":"noul"}}}}}}'


BAD = [
    ("", "it is empty"),
    ('{"state": "x", "questions": {', "byte 29"),
    ('{"state": 1,\n "questions": {},}', "line 2"),
    ('{"state": [1,\n]}', "remove the comma"),
    ('{// note\n"state": 1}', "no comments"),
    ("{'state': 1}", "double quotes"),
    ("```json\n{}\n```", "Markdown fence"),
    (with_state("1") + " x", "byte 46"),
    (with_state('"\\ud800"'), "surrogate"),
    (with_state('"a\nb"'), "byte 11"),
    (with_state("NaN"), "byte 9"),
    (with_state("1e999"), "byte 9"),
    (with_state("01"), "byte 9"),
    (with_state("[" * 65 + "]" * 65), "state: nested more than 64"),
    (with_state("[" * 100000), "128 levels"),
    ("[1]", "a request is an object"),
    ('{"questions": {"q": {"type": "noul"}}}', "state: is missing"),
    ('{"state": 1}', "questions: must be an object"),
    ('{"state": 1, "questions": []}', "questions: must be an object"),
    ('{"state": 1, "questions": {}}', "questions: a request needs 1 to"),
    ('{"state": 1, "state": 2, "questions": {}}', '"state" is given twice'),
    ('{"state": 1, "questions": {"q": {}, "q": {}}}', 'questions: "q" is given twice'),
    (asking("Is it?"), "questions.q: a question is an object"),
    (asking({}), "questions.q.type"),
    (asking({"type": "boolean"}), "questions.q.type: must be noul"),
    (asking({"type": "box"}), 'does not answer "box"'),
    (asking({"type": "choice"}), "questions.q.criteria: a choice needs an object"),
    (asking({"type": "choice", "criteria": ["a"]}), "but got an array"),
    (asking({"type": "choice", "criteria": {}}), "1 to 255 options, but got 0"),
    (asking({"type": "choice", "criteria": dict.fromkeys(range(256))}), "but got 256"),
    (asking({"type": "choice", "choices": [{"key": "a"}] * 2}), '"a" is given twice'),
    (asking({"type": "choice", "choices": ["a"]}), "questions.q.choices: item 0"),
    (asking({"type": "score", "criteria": {"a": 1}}), "a score needs an array"),
    (asking({"type": "score", "criteria": [0] * 11}), "1 to 10 levels, but got 11"),
    (asking({"type": "score", "criteria": [0], "levels": [0]}), "not both"),
    (asking({"type": "noul", "criteria": {"yes": "x"}}), 'write "true"'),
]


@pytest.mark.parametrize(("text", "message"), BAD, ids=[message for _, message in BAD])
def test_it_is_refused_before_a_model_is_looked_for(text, message):
    assert message in refusal(2, "ask", stdin=text.encode())


def test_a_request_over_the_limit():
    assert "48 MiB" in refusal(2, "ask", stdin=with_state(f'"{"x" * (48 << 20)}"').encode())


def test_a_message_cannot_drive_the_terminal():
    message = refusal(2, "ask", stdin=asking({"type": "\x1b[2J\x9b"}).encode())
    assert 'but got "?[2J?' in message


def test_long_integers_and_a_byte_order_mark_are_fine(make):
    digits = "1234567890" * 50
    marked = b"\xef\xbb\xbf" + with_state(digits).encode()
    [as_text] = ask(make(), [with_state(f'"{digits}"').encode()])
    assert ask(make(), [marked])[0]["answers"] == as_text["answers"]
    assert eligo("ask", "-m", make(), stdin=marked)["answers"] == as_text["answers"]


def test_other_spellings_of_a_question_mean_the_same(make):
    listed = [{"key": "a", "description": "x"}, {"key": "b"}]
    questions = [
        {"type": "choice", "criteria": {"a": "x", "b": None}},
        {"type": "choice", "choices": listed, "instructions": None, "unknown": 1},
        {"type": "score", "criteria": ["low", "high"]},
        {"type": "score", "levels": ["low", "high"]},
    ]
    answers = [r["answers"] for r in ask(make(), [asking(q).encode() for q in questions])]
    assert answers[0] == answers[1] != answers[2] == answers[3]
