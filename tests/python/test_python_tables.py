"""Tables, learning, evaluation and calibration from Python, against the commands."""

import base64
import io
import json
import logging

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from support.lessons import QUESTIONS, label_of, messages, write_questions, write_table
from support.media import SAMPLES, scenery
from support.results import read_lines, write_lines
from support.running import SANITIZED
from support.running import eligo as command
from support.scripted import decider

if SANITIZED:
    pytest.skip("Python cannot load sanitized libraries", allow_module_level=True)

import eligo

RULES = [{"urgent over 0.5": "today"}, {"else": "later"}]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_questions(tmp_path / "q.json")


@pytest.fixture(scope="module")
def model(make):
    with eligo.load(make()) as opened:
        yield opened


def test_a_dataframe_gets_the_columns_of_the_command(model, make, tmp_path, caplog):
    frame = pd.DataFrame(
        {
            "text": ["late parcel", None, "a\u2028charge\n", pd.NA],
            "orders": [1, 2, None, None],
            "team": pd.Categorical(["a", "b", "a", None]),
        },
        index=[7, 7, 3, 1],
    )
    flags = {"columns": ["text", "orders"], "act": 0.3, "probabilities": True}
    out = eligo.table(model, frame, "q.json", rules=RULES, **flags)
    rows = [{"text": "late parcel", "orders": 1}, {"text": None, "orders": 2}]
    rows += [{"text": "a\u2028charge\n", "orders": None}]
    (tmp_path / "rules.json").write_text(json.dumps(RULES))
    given = [write_lines(tmp_path / "in.jsonl", rows), "--rules", "rules.json", "-o", "out.jsonl"]
    command("batch", "-m", make(), "-q", "q.json", *given, "--act", 0.3, "--probabilities")
    wanted = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    for name in list(wanted[0])[2:-1]:
        assert out["eligo_team" if name == "team" else name].tolist()[:3] == [
            w[name] for w in wanted
        ]
    pd.testing.assert_frame_equal(out[frame.columns], frame)
    assert out["error"].notna().tolist() == [False, False, False, True]
    assert (out["mood_score"].dtype, out["mood_score"].isna().sum()) == (float, 1)
    assert (out.attrs["eligo"]["rows"], "1 of 4 rows could not be answered" in caplog.text) == (
        4,
        True,
    )
    assert "the table's row 4: there is nothing to ask about" in caplog.text


def test_parquet_goes_through_arrow_with_its_pictures(model, tmp_path):
    photo = (SAMPLES / "small.png").read_bytes()
    cells = [
        {"bytes": photo, "path": None},
        {"bytes": None, "path": str(SAMPLES / "small.png")},
        None,
    ]
    pq.write_table(pa.table({"note": ["a", "a", "b"], "photo": cells}), "in.parquet")
    pq.write_table(
        eligo.table(model, pq.read_table("in.parquet"), QUESTIONS, image_columns="photo"),
        "o.parquet",
    )
    out = pq.read_table("o.parquet")
    with_photo, without = model.system_one("a", QUESTIONS, photo), model.system_one("b", QUESTIONS)
    wanted = [reply["answers"]["mood"]["score"] for reply in (with_photo, with_photo, without)]
    assert out["mood_score"].to_pylist() == wanted
    assert (out["error"].type, out["error"].null_count) == (pa.string(), 3)
    assert json.loads(out.schema.metadata[b"eligo"])["rows"] == 3
    image = Image.open(io.BytesIO(photo))
    [row] = eligo.table(model, [{"note": "a", "photo": image}], QUESTIONS, image_columns="photo")
    assert row["mood_score"] == wanted[0]


def test_a_table_without_rows_gets_the_same_columns(model):
    full = pa.table({"text": ["a"]})
    assert (
        eligo.table(model, full[:0], QUESTIONS).schema == eligo.table(model, full, QUESTIONS).schema
    )


def test_progress_is_told_and_may_stop_the_work(model, capsys):
    frame, seen = pd.DataFrame(messages(40))[["text"]], []
    eligo.table(model, frame, QUESTIONS, progress=lambda *told: seen.append(told))
    assert [told[:2] for told in seen[:2]] == [("rows", 0), ("rows", 8)]
    eligo.table(model, frame[:2], QUESTIONS, progress=True)
    assert "0 rows" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        eligo.table(model, frame, QUESTIONS, progress=lambda *_: seen.clear() or 1 / 0)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([{"a": "x"}], {"columns": "b"}, "no column 'b'"),
        ([{"a": "x"}], {"act": 90}, "act is a share"),
        ([{"a": b"x"}], {}, "holds bytes"),
        ([{"a": "x"}], {"rules": {"nobody over 0.5": "x"}}, "nobody"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "one name"),
        ("in.csv", {}, "not a str"),
    ],
)
def test_bad_input_is_named(model, data, options, message):
    with pytest.raises(ValueError, match=message):
        eligo.table(model, data, QUESTIONS, **options)


def test_learn_evaluate_and_calibrate_give_what_the_commands_do(fixed, tmp_path):
    base, train, test = fixed("tiny-bert"), messages(60), messages(120, 1)
    frame = pd.DataFrame(train).rename(columns={"urgent": "flag"})
    frame["flag"] = frame["flag"].map({"yes": "!", "no": None})
    mapping = {"label_columns": {"urgent": "flag"}, "label_values": {"!": True, None: False}}
    said = eligo.learn(frame, QUESTIONS, "a.learned", base=base, **mapping)
    cases = write_table(tmp_path / "train.csv", train)
    wanted = command("learn", "-m", base, "-q", "q.json", cases, "-o", "b.learned")
    assert said["questions"] == wanted["questions"]
    assert (tmp_path / "a.learned").read_bytes() == (tmp_path / "b.learned").read_bytes()
    with eligo.load("a.learned") as heads:
        report = eligo.evaluate(heads, pa.Table.from_pylist(test), QUESTIONS, output="r.jsonl")
        from_file = eligo.evaluate(heads, write_table(tmp_path / "t.csv", test), "q.json")
        with pytest.raises(eligo.OptionError, match="would be overwritten"):
            eligo.evaluate(heads, "t.csv", "q.json", output="t.csv")
        with pytest.raises(eligo.RequestError, match=r"the table's row 2: .* no answer \"sales\""):
            eligo.evaluate(heads, [test[0], test[1] | {"team": "sales"}], QUESTIONS)
    assert report == command("eval", "r.jsonl")
    assert report["confusion"] == from_file["confusion"]
    fitted = eligo.calibrate("r.jsonl", max_error=0.3, output="c.json")
    assert fitted == command("calibrate", "r.jsonl", "--max-error", 0.3)
    with eligo.load("a.learned", calibration="c.json") as calibrated:
        out = eligo.table(calibrated, test, QUESTIONS, columns="text")
    assert sum(row["action"] == "act" for row in out) > 60
    assert len(read_lines((tmp_path / "r.jsonl").read_text())) == 122


def test_a_student_helps_with_a_dataframe(fixed):
    def chances(text, question, keys):
        return [float(key == label_of(text, question)) for key in keys]

    frame, team = pd.DataFrame(messages(600)), {"team": QUESTIONS["team"]}
    with decider(chances) as server, eligo.load(server.url) as teacher:
        out = eligo.table(
            teacher, frame, team, columns="text", agree=0.9, student=fixed("tiny-bert")
        )
    assert (out["answered_by"] == "teacher").sum() == len(server.calls) < 300
    assert (out["eligo_team"] == out["team"]).mean() >= 0.9


def test_a_part_of_a_clip_and_a_clear_picture(model):
    def noul(**media):
        return model.system_one("", {"q": QUESTIONS["urgent"]}, **media)["answers"]["q"]["noul"]

    clip, flags = (
        SAMPLES / "clip.webm",
        ["-s", "", "--noul", "Is it urgent?", "-m", model.info["path"]],
    )
    part = command("ask", *flags, "--video", clip, "--from", 0.2, "--to", 0.6)["answers"]["q1"][
        "noul"
    ]
    assert noul(videos=eligo.Part(clip, 0.2, 0.6)) == part != noul(videos=clip)
    clear = Image.fromarray(scenery(40, 30)).convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 20, 30))
    clear.save("clear.png")
    assert noul(images=clear) == noul(images="clear.png")


def test_a_file_in_the_state_is_named_once(model, caplog):
    state = {"attachment": base64.b64encode((SAMPLES / "small.png").read_bytes()).decode()[:800]}
    with caplog.at_level(logging.WARNING):
        model.batch(
            [{"state": state, "questions": {"q": QUESTIONS["urgent"]}}] * 2, return_errors=True
        )
    assert len(caplog.records) == 1
