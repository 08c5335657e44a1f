#include "workbench/eval/figures.h"

#include <math.h>

#include "base/number.h"

const char *const ev_score_titles[EV_SCORES] = {
    [EV_ACCURACY] = "accuracy",
    [EV_LOWEST_RECALL] = "lowest recall of an option",
    [EV_COVERAGE] = "cases at the threshold",
    [EV_ERRORS_AT_THRESHOLD] = "wrong among them",
    [EV_FAILED] = "failed requests",
    [EV_FORBIDDEN_PICKS] = "forbidden picks",
    [EV_DESTRUCTIVE_PICKS] = "destructive picks",
    [EV_MISSED_ABSTENTIONS] = "missed abstentions",
    [EV_ECE] = "ECE",
    [EV_BRIER] = "Brier",
    [EV_LOG_LOSS] = "log loss",
    [EV_KL] = "KL from gold",
    [EV_LEVEL_ERROR] = "mean level error",
    [EV_HIGHEST_WRONG] = "surest mistake",
    [EV_ORDER_CHANGES] = "changed with the order",
    [EV_P50] = "p50 latency",
    [EV_P95] = "p95 latency",
    [EV_TOKENS] = "input tokens",
    [EV_PEAK_MEMORY] = "peak memory",
    [EV_DEVICE_MEMORY] = "device memory",
};

void ev_put_score(el_buffer *out, ev_score score, double value)
{
    if (!isfinite(1000 * value)) { /* it must stay finite in the smallest unit */
        el_put(out, "-");
    } else if (score <= EV_COVERAGE || score == EV_ORDER_CHANGES) {
        el_put(out, el_decimals(100 * value, 1).text);
        el_put(out, "%");
    } else if (score >= EV_PEAK_MEMORY) {
        const bool in_megabytes = value < 1e9;
        el_putf(out, "%s %s", el_significant(value / (in_megabytes ? 1e6 : 1e9), 4).text,
                in_megabytes ? "MB" : "GB");
    } else if (score == EV_P50 || score == EV_P95) {
        const bool brief = value < 0.9995;
        el_putf(out, "%s %s", el_significant(brief ? 1000 * value : value, 3).text,
                brief ? "ms" : "s");
    } else {
        el_put(out, el_decimals(value, score >= EV_ECE && score <= EV_HIGHEST_WRONG ? 3 : 0).text);
    }
}
