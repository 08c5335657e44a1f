#include "workbench/eval/figures.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"

/* A double holds any 15 digits, and the powers of ten up to the 22nd, exactly. */
enum { MAX_DIGITS = 15, MAX_POWER = 22 };

const char *const ev_score_titles[EV_SCORES] = {
    [EV_ACCURACY] = "accuracy",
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

/* The whole number nearest to magnitude * 10^places. The product may itself round to a half, and
 * then what it lost says on which side the true value lies. */
static uint64_t round_scaled(double magnitude, int places)
{
    for (; places > MAX_POWER; places -= MAX_POWER)
        magnitude *= pow(10, MAX_POWER);
    const double power = pow(10, abs(places));
    const double scaled = places < 0 ? magnitude / power : magnitude * power;
    const double lost =
        places < 0 ? fma(-scaled, power, magnitude) : fma(magnitude, power, -scaled);
    if (scaled - floor(scaled) != 0.5 || lost == 0)
        return (uint64_t)rint(scaled);
    return (uint64_t)(lost > 0 ? ceil(scaled) : floor(scaled));
}

/* Writes `digits` with the last `places` of them after a point. */
static ev_figure with_point(bool negative, uint64_t digits, int places)
{
    ev_figure figure;
    const int size = snprintf(figure.text, sizeof figure.text, "%s%0*" PRIu64, negative ? "-" : "",
                              places + 1, digits);
    if (places) {
        char *point = figure.text + size - places;
        memmove(point + 1, point, (size_t)places + 1);
        *point = '.';
    }
    return figure;
}

ev_figure ev_significant(double value, int digits)
{
    assert(isfinite(value) && digits >= 1 && digits <= MAX_DIGITS);
    int exponent = value == 0 ? 0 : (int)floor(log10(fabs(value)));
    uint64_t kept = round_scaled(fabs(value), digits - 1 - exponent);
    if ((double)kept >= pow(10, digits)) { /* as when 9.996 becomes 10.0 */
        kept /= 10;
        exponent++;
    }
    const bool plain = exponent >= -4 && exponent < digits;
    int places = digits - 1 - (plain ? exponent : 0);
    for (; places && kept % 10 == 0; places--)
        kept /= 10;
    ev_figure figure = with_point(signbit(value), kept, places);
    const size_t size = strlen(figure.text);
    if (!plain)
        snprintf(figure.text + size, sizeof figure.text - size, "e%+03d", exponent);
    return figure;
}

static ev_figure decimals(double value, int places)
{
    if (fabs(value) >= pow(10, MAX_DIGITS + 3 - places)) /* too many digits for an integer */
        return ev_significant(value, MAX_DIGITS);
    return with_point(signbit(value), round_scaled(fabs(value), places), places);
}

void ev_put_score(el_buffer *out, ev_score score, double value)
{
    if (!isfinite(1000 * value)) { /* it must stay finite in the smallest unit */
        el_put(out, "-");
    } else if (score == EV_ACCURACY || score == EV_COVERAGE || score == EV_ORDER_CHANGES) {
        el_put_tenths(out, 100 * value);
        el_put(out, "%");
    } else if (score >= EV_PEAK_MEMORY) {
        const bool in_megabytes = value < 1e9;
        el_putf(out, "%s %s", ev_significant(value / (in_megabytes ? 1e6 : 1e9), 4).text,
                in_megabytes ? "MB" : "GB");
    } else if (score == EV_P50 || score == EV_P95) {
        const bool brief = value < 0.9995;
        el_putf(out, "%s %s", ev_significant(brief ? 1000 * value : value, 3).text,
                brief ? "ms" : "s");
    } else {
        el_put(out, decimals(value, score >= EV_ECE && score <= EV_HIGHEST_WRONG ? 3 : 0).text);
    }
}
