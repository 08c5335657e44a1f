/* strtod() and printf() convert exactly, but use the locale's decimal point. So strtod() is given
 * digits and an exponent with no point, and the point in printf()'s output is skipped. */
#include "base/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No double, and no midpoint of two, has more than 768 significant digits. So of the digits beyond
 * MAX_DIGITS, rounding needs only a sticky digit that says whether any is nonzero. */
enum { MAX_DIGITS = 800, MAX_EXPONENT = 1000000000 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int64_t parse_exponent(const char *at, const char *end)
{
    int64_t value = 0;
    bool negative = false;
    for (; at < end; at++) {
        negative |= *at == '-';
        if (is_digit(*at) && value < MAX_EXPONENT)
            value = value * 10 + (*at - '0');
    }
    return negative ? -value : value;
}

double el_parse_double(el_str number)
{
    char text[MAX_DIGITS + 32] = "0";
    const char *at = number.data, *end = at + number.size;
    size_t size = 1;
    int64_t exponent = 0;
    bool fraction = false, sticky = false;
    for (; at < end && *at != 'e' && *at != 'E'; at++) {
        fraction |= *at == '.';
        if (!is_digit(*at))
            continue;
        exponent -= fraction;
        if (size == MAX_DIGITS) {
            sticky |= *at != '0';
            exponent++;
        } else if (size > 1 || *at != '0') {
            text[size++] = *at;
        }
    }
    snprintf(text + size, sizeof text - size, "%de%" PRId64, sticky,
             exponent - 1 + parse_exponent(at, end));
    const double value = strtod(text, NULL);
    return number.size && number.data[0] == '-' ? -value : value;
}

bool el_parse_real(double *number, el_str text)
{
    const bool percent = el_str_ends(text, "%");
    size_t digits = 0, points = 0;
    text.size -= percent;
    for (size_t i = 0; i < text.size; i++) {
        digits += is_digit(text.data[i]);
        points += text.data[i] == '.';
    }
    if (!digits || points > 1 || digits + points < text.size)
        return false;
    *number = el_parse_double(text) / (percent ? 100 : 1);
    return *number <= DBL_MAX;
}

bool el_parse_unsigned(el_str digits, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        const uint64_t digit = (uint64_t)(digits.data[i] - '0');
        if (!is_digit(digits.data[i]) || *value > (UINT64_MAX - digit) / 10)
            return false;
        *value = *value * 10 + digit;
    }
    return digits.size > 0;
}

typedef struct {
    uint64_t digits;
    int exponent; /* the value is digits * 10^exponent */
} decimal;

static decimal round_to(double value, int count)
{
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, value);
    const char *mark = strrchr(text, 'e');
    decimal d = {0, (int)parse_exponent(mark, mark + strlen(mark)) - (count - 1)};
    for (const char *at = text; at < mark; at++)
        if (is_digit(*at))
            d.digits = d.digits * 10 + (uint64_t)(*at - '0');
    return d;
}

static bool round_trips(decimal d, double value)
{
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", d.digits, d.exponent);
    return strtod(text, NULL) == value;
}

static decimal shortest(double value)
{
    /* For a normal double, a shorter form is its 15-digit form without the trailing zeros. */
    for (int count = value < DBL_MIN ? 1 : DBL_DIG; count < 17; count++) {
        decimal d = round_to(value, count);
        if (round_trips(d, value))
            return d;
        /* The rounding interval of a power of two is wider above than below. So the nearest decimal
         * may lie outside it, below, while the next one up round-trips. */
        d.digits++;
        if (round_trips(d, value))
            return d;
    }
    return round_to(value, 17);
}

void el_put_double(el_buffer *out, double value)
{
    static const char zeros[] = "0000000000000000";
    if (signbit(value))
        el_put_char(out, '-');
    decimal d = value == 0 ? (decimal){0, 0} : shortest(fabs(value));
    for (; d.digits && d.digits % 10 == 0; d.digits /= 10)
        d.exponent++;

    char digits[24];
    const int count = snprintf(digits, sizeof digits, "%" PRIu64, d.digits);
    const int point = count + d.exponent; /* digits before the decimal point */
    if (point < -3 || point > 16)
        el_putf(out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point <= 0)
        el_putf(out, "0.%.*s%s", -point, zeros, digits);
    else if (point < count)
        el_putf(out, "%.*s.%s", point, digits, digits + point);
    else
        el_putf(out, "%s%.*s.0", digits, point - count, zeros);
}

/* All that a locale changes is the point, which may take several bytes. */
static el_figure with_plain_point(el_figure figure)
{
    char *point = figure.text + strspn(figure.text, "-0123456789");
    if (*point && *point != 'e') {
        const char *fraction = point + strcspn(point, "0123456789");
        memmove(point + 1, fraction, strlen(fraction) + 1);
        *point = '.';
    }
    return figure;
}

el_figure el_decimals(double value, int places)
{
    el_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f", places, value);
    return with_plain_point(figure);
}

el_figure el_significant(double value, int digits)
{
    el_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*g", digits, value);
    return with_plain_point(figure);
}

bool el_parse_bytes(el_str text, size_t *bytes)
{
    static const char units[] = "KkMmGg";
    const char *unit = text.size ? strchr(units, text.data[text.size - 1]) : NULL;
    const int shift = unit ? 10 * (1 + (int)(unit - units) / 2) : 0;
    uint64_t number;
    text.size -= unit != NULL;
    if (!el_parse_unsigned(text, &number) || number > SIZE_MAX >> shift)
        return false;
    *bytes = (size_t)number << shift;
    return true;
}
