"""From a result to a reply, with what the standard one has no place for."""

import json
import math
from ctypes import byref, c_double, c_size_t
from typing import Any, TypeAlias

from ._native import Handle, core, exception_of, kit
from .errors import EligoError, OutOfMemoryError

Reply: TypeAlias = dict[str, Any]


def _top_probability(result: Handle, question: int) -> float:
    count = c_size_t()
    address = core.eligo_result_probabilities(result, question, byref(count))
    return float(max((c_double * count.value).from_address(address)))


def outcome_of(decider: Handle, result: Handle) -> Reply | EligoError:
    error = core.eligo_result_error(result)
    if error:
        return exception_of(error)
    text = core.eligo_result_json(result)
    if text is None:
        return OutOfMemoryError("out of memory")
    reply: Reply = json.loads(text)
    questions = core.eligo_result_question_set(result)
    if core.eligo_result_stage(result, 0) is not None:
        reply["stages"] = {
            name: core.eligo_result_stage(result, i).decode(errors="replace")
            for i, name in enumerate(reply["answers"])
        }
    if fallback := core.eligo_result_fallback(result):
        reply["fallback"] = fallback.decode(errors="replace")
    threshold = kit.eligo_decider_threshold(decider, questions)
    if not math.isnan(threshold):
        least = min(_top_probability(result, i) for i in range(len(reply["answers"])))
        reply["action"] = "act" if least >= threshold else "review"
    if caveat := kit.eligo_decider_caveat(decider, questions):
        reply["caveat"] = caveat.decode(errors="replace")
    return reply
