"""`eligo batch`, `learn`, `eval` and `calibrate`, as functions."""

import json
import logging
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from ._decider import Decider, load
from ._job import File, Job, Names, Progress, Rules, check_output, count, document_of, listed, share
from ._rows import names_of, read_added_columns, with_columns
from .errors import OptionError

Table = TypeVar("Table")
_DEFAULT_BASE = "minilm"
_log = logging.getLogger("eligo")


def _named(base: Decider) -> dict[str, Any]:
    """What a file of heads needs to open it again."""
    name, options = base._reference
    if any(key == "config" for key, _ in options):
        raise OptionError("a base is a model alone, without a configuration")
    return {"base": name, "base_options": {key.replace("_", "-"): v for key, v in options}}


def _opened(base: Decider | File) -> Decider:
    return base if isinstance(base, Decider) else load(base)


def _rules_file(job: Job, rules: object) -> str | None:
    if rules is None or isinstance(rules, str | os.PathLike):
        return None if rules is None else os.path.abspath(rules)
    (job.folder / "rules.json").write_text(json.dumps(rules))
    return str(job.folder / "rules.json")


def table(
    decider: Decider,
    data: Table,
    questions: Mapping[str, Any] | File,
    *,
    columns: Names = None,
    image_columns: Names = None,
    video_columns: Names = None,
    probabilities: bool = False,
    act: float | None = None,
    unsure: float | None = None,
    rules: Rules = None,
    lazy: bool = False,
    agree: float | None = None,
    agree_confidence: float = 0.95,
    student: Decider | File = _DEFAULT_BASE,
    keep_student: File | None = None,
    seed: int = 1,
    progress: Progress = False,
) -> Table:
    """A pandas or Arrow table, or a list of dicts, with the columns that `eligo batch` adds.

    A row that cannot be answered has its reason in "error". The summary is in a DataFrame's
    `attrs["eligo"]`, or in an Arrow schema's metadata.
    """
    state, media = listed(columns), listed(image_columns) + listed(video_columns)
    settings = {
        "questions": document_of(questions) or {},
        "probabilities": probabilities,
        "act": share("act", act),
        "unsure": share("unsure", unsure),
        "lazy": lazy,
        "agree": share("agree", agree, ends=False),
        "confidence": share("agree_confidence", agree_confidence, ends=False),
        "keep_student": check_output(keep_student),
        "seed": count("seed", seed),
    }
    if keep_student and not agree:
        raise OptionError("keep_student needs agree")
    base = _opened(student) if agree else None
    with Job(progress) as job:
        sent = job.send(data, state, media, whole=False)
        is_empty = job.quiet = not job.rows.stat().st_size
        if is_empty:  # an empty row shows what the columns are
            job.rows.write_text(json.dumps(dict.fromkeys(sent)) + "\n")
        output = job.folder / "answers.jsonl"
        summary = job.run(
            "batch",
            decider._opened(),
            base._opened() if base else None,
            input=str(job.rows),
            output=str(output),
            columns=state,
            media_columns=media,
            rules=_rules_file(job, rules),
            **settings,
            **(_named(base) if base else {}),
        )
        added = read_added_columns(output, len(sent), names_of(data))
    if is_empty:
        added, summary = {name: [] for name in added}, summary | {"rows": 0, "failed": 0}
    if summary["failed"]:
        form = '%d of %d rows could not be answered; the column "error" says why'
        _log.warning(form, summary["failed"], summary["rows"])
    answered: Table = with_columns(data, added, summary)
    return answered


def _cases(
    job: Job,
    cases: object,
    questions: Mapping[str, Any] | File | None,
    *,
    columns: Names = None,
    image_columns: Names = None,
    video_columns: Names = None,
    label_columns: Mapping[str, str] | str | None = None,
    label_values: Mapping[Any, Any] | None = None,
    tag_column: str | None = None,
    labels: File | None = None,
) -> dict[str, Any]:
    def spelt(value: object) -> str:
        return (
            str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
        )

    state, media = listed(columns), listed(image_columns) + listed(video_columns)
    is_file = isinstance(cases, str | os.PathLike)
    if not is_file:
        job.send(cases, state, media, whole=True)
    return {
        "input": os.path.abspath(str(cases) if is_file else job.rows),
        "questions": document_of(questions),
        "columns": state,
        "media_columns": media,
        "label_columns": {"": label_columns} if isinstance(label_columns, str) else label_columns,
        "label_values": {spelt(old): spelt(new) for old, new in (label_values or {}).items()},
        "tag_column": tag_column,
        "labels": labels and os.path.abspath(labels),
    }


def learn(
    cases: object,
    questions: Mapping[str, Any] | File | None,
    output: File,
    *,
    base: Decider | File = _DEFAULT_BASE,
    seed: int = 1,
    progress: Progress = False,
    **reading: Any,
) -> dict[str, Any]:
    """Fits heads to labelled cases, saves them for `load`, and gives their held-out accuracy.

    `cases` is a table, or a file that `eligo eval` takes. `reading` may have `columns`,
    `image_columns`, `video_columns`, `label_columns`, `label_values`, `tag_column`, and a decision
    log's `labels`.
    """
    with Job(progress) as job:
        settings = _cases(job, cases, questions, **reading)
        settings |= {"output": check_output(output, cases, questions), "seed": count("seed", seed)}
        model = _opened(base)
        return job.run("learn", None, model._opened(), **settings, **_named(model))


def evaluate(
    decider: Decider,
    cases: object,
    questions: Mapping[str, Any] | File | None = None,
    *,
    output: File | None = None,
    resume: bool = False,
    mistakes: File | None = None,
    threshold: float | None = None,
    orders: int = 1,
    rules: Rules = None,
    progress: Progress = False,
    **reading: Any,
) -> dict[str, Any]:
    """The report of `eligo eval --json`. `cases` and `reading` are as for `learn`.

    `output` keeps the results for `calibrate`, and `mistakes` the wrong answers as a table.
    """
    if resume and not output:
        raise OptionError("resume needs an output")
    with Job(progress) as job:
        report = job.run(
            "evaluate",
            decider._opened(),
            None,
            **_cases(job, cases, questions, **reading),
            output=check_output(output, cases, questions, reading.get("labels")),
            resume=resume,
            mistakes=check_output(mistakes, cases, questions, reading.get("labels"), output),
            threshold=share("threshold", threshold),
            orders=count("orders", orders),
            rules=_rules_file(job, rules),
        )
    for warning in report["warnings"]:
        _log.warning("%s", warning)
    return report


def calibrate(
    results: File,
    *,
    max_error: float | None = None,
    confidence: float = 0.95,
    output: File | None = None,
) -> dict[str, Any]:
    """Fits temperatures to the results that `evaluate` kept, and a threshold for `max_error`.

    `output` is the file that `load(calibration=...)` takes.
    """
    with Job(False) as job:
        return job.run(
            "calibrate",
            None,
            None,
            input=os.path.abspath(results),
            output=check_output(output, results),
            max_error=share("max_error", max_error, ends=False),
            confidence=share("confidence", confidence, ends=False),
        )
