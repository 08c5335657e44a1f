#include "workbench/workbook/number_format.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

enum { MAX_TOKENS = 64, MAX_DECIMALS = 30, LAST_DAY = 2958465 /* 9999-12-31 */ };

const char *xl_built_in_format(uint64_t id)
{
    static const char *const formats[] = {[1] = "0",
                                          [2] = "0.00",
                                          [3] = "#,##0",
                                          [4] = "#,##0.00",
                                          [9] = "0%",
                                          [10] = "0.00%",
                                          [15] = "d-mmm-yy",
                                          [16] = "d-mmm",
                                          [17] = "mmm-yy",
                                          [18] = "h:mm AM/PM",
                                          [19] = "h:mm:ss AM/PM",
                                          [20] = "h:mm",
                                          [21] = "h:mm:ss",
                                          [22] = "yyyy-mm-dd h:mm",
                                          [32] = "h:mm",
                                          [33] = "h:mm:ss",
                                          [37] = "#,##0;(#,##0)",
                                          [38] = "#,##0;(#,##0)",
                                          [39] = "#,##0.00;(#,##0.00)",
                                          [40] = "#,##0.00;(#,##0.00)",
                                          [45] = "mm:ss",
                                          [46] = "[h]:mm:ss",
                                          [47] = "mm:ss.0"};
    if (id < EL_COUNT(formats) && formats[id])
        return formats[id];
    const bool is_regional_date = id == 14 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
    return is_regional_date ? "yyyy-mm-dd" : NULL;
}

/* ---- Parsing ---- */

typedef enum {
    LITERAL,
    DIGITS, /* such as #,##0.00 */
    GENERAL,
    PERCENT,
    UNIT,    /* a run of y, m, d, h or s; minutes get the letter n */
    ELAPSED, /* the same in brackets, as in [h] */
    HALF_OF_DAY,
    UNKNOWN
} token_kind;

typedef struct {
    token_kind kind;
    el_str text;
    char letter;
} token;

/* One of a format's sections, which are for positive numbers, negative ones, and zero. */
typedef struct {
    token tokens[MAX_TOKENS];
    size_t count;
    size_t counts[UNKNOWN + 1]; /* by kind */
} section;

static bool starts_nocase(const char *text, const char *word)
{
    return el_str_is_nocase((el_str){text, strnlen(text, strlen(word))}, word);
}

/* [$€-407] is a currency, [h] elapsed time and [Red] a colour. A condition is not understood. */
static token bracketed(el_str inside)
{
    const char letter = (char)(*inside.data | 0x20);
    if (el_str_starts(inside, "$"))
        return (token){.text = {inside.data + 1, strcspn(inside.data + 1, "-]")}};
    if (inside.size && strchr("hms", letter) && strspn(inside.data, "hHmMsS") == inside.size)
        return (token){
            .kind = ELAPSED, .text = inside, .letter = (char)(letter == 'm' ? 'n' : letter)};
    return (token){.kind = strchr("<>=", *inside.data) ? UNKNOWN : LITERAL, .text = {"", 0}};
}

static token next_token(const char **rest)
{
    const char *at = *rest;
    const char letter = (char)(*at | 0x20);
    uint32_t code;
    token t = {.text = {at, el_max(el_utf8_decode(at, strnlen(at, 4), &code), 1)}};
    if (*at == '"' || *at == '[') {
        const el_str inside = {at + 1, strcspn(at + 1, *at == '"' ? "\"" : "]")};
        *rest = inside.data + inside.size + (inside.data[inside.size] != '\0');
        return *at == '"' ? (token){.text = inside} : bracketed(inside);
    }
    if (strchr("\\_*", *at) && at[1]) { /* the next character is text, or else only padding */
        const el_str next = {at + 1, el_max(el_utf8_decode(at + 1, strnlen(at + 1, 4), &code), 1)};
        *rest = next.data + next.size;
        return (token){.text = {next.data, *at == '\\' ? next.size : 0}};
    }
    if (starts_nocase(at, "General"))
        t = (token){.kind = GENERAL, .text = {at, strlen("General")}};
    else if (starts_nocase(at, "AM/PM") || starts_nocase(at, "A/P"))
        t = (token){.kind = HALF_OF_DAY, .text = {at, at[1] == '/' ? 3 : 5}};
    else if (*at >= 'A' && strchr("ymdhs", letter))
        t = (token){.kind = UNIT,
                    .text = {at, strspn(at, (char[]){letter, (char)(letter - 0x20), '\0'})},
                    .letter = letter};
    else if (strchr("0#?", at[*at == '.' && at[1]]))
        t = (token){.kind = DIGITS, .text = {at, strspn(at, "0#?,.")}};
    else if (*at == '%')
        t.kind = PERCENT;
    else if (*at == '@' || letter == 'e')
        t.kind = UNKNOWN;
    *rest = at + t.text.size;
    return t;
}

/* "m" means minutes after hours or before seconds, and otherwise the month. */
static void find_minutes(section *s)
{
    token *previous = NULL;
    for (token *t = s->tokens; t < s->tokens + s->count; t++) {
        if (!t->letter)
            continue;
        if (previous && previous->letter == 'h' && t->letter == 'm' && t->text.size <= 2)
            t->letter = 'n';
        if (previous && previous->letter == 'm' && t->letter == 's' && previous->text.size <= 2)
            previous->letter = 'n';
        previous = t;
    }
}

/* Parses up to a semicolon. Returns what follows that, or NULL at the end. */
static const char *parse_section(section *s, const char *at)
{
    *s = (section){.count = 0};
    while (*at && *at != ';') {
        const token t = next_token(&at);
        s->counts[s->count < MAX_TOKENS ? t.kind : UNKNOWN]++;
        if (s->count < MAX_TOKENS)
            s->tokens[s->count++] = t;
    }
    find_minutes(s);
    return *at ? at + 1 : NULL;
}

bool xl_shows_day(const char *format)
{
    section s;
    parse_section(&s, format ? format : "");
    for (size_t i = 0; i < s.count; i++)
        if (s.tokens[i].kind == UNIT && strchr("ymd", s.tokens[i].letter))
            return true;
    return false;
}

/* ---- Numbers ---- */

static size_t count_among(el_str text, const char *characters)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += strchr(characters, text.data[i]) != NULL;
    return count;
}

/* `value` is not negative. A comma between digits groups thousands, and one after them divides by
 * a thousand. */
static void put_digits(el_buffer *out, double value, el_str pattern)
{
    for (; el_str_ends(pattern, ","); pattern.size--)
        value /= 1000;
    el_str fraction = pattern;
    const el_str whole = el_str_next(&fraction, '.');
    const size_t places = el_min(count_among(fraction, "0#?"), MAX_DECIMALS);
    /* A spreadsheet rounds the decimal number, and its halves away from zero. */
    if (value * pow(10, (double)places) < 1e13)
        value *= 1 + 1e-15;
    const el_figure figure = el_decimals(value, (int)places);
    el_str decimals = el_str_of(figure.text), digits = el_str_next(&decimals, '.');
    while (decimals.size > count_among(fraction, "0") && el_str_ends(decimals, "0"))
        decimals.size--;
    if (el_str_is(digits, "0") && decimals.size)
        digits.size = 0;
    for (size_t left = el_max(digits.size, count_among(whole, "0")); left; left--) {
        el_put_char(out, (char)(left > digits.size ? '0' : digits.data[digits.size - left]));
        el_put(out, left % 3 == 1 && left > 1 && count_among(whole, ",") ? "," : "");
    }
    el_put(out, decimals.size ? "." : "");
    el_put_str(out, decimals);
}

static void put_plain(el_buffer *out, double value, const section *s)
{
    value *= s->counts[PERCENT] ? 100 : 1;
    for (const token *t = s->tokens; t < s->tokens + s->count; t++) {
        if (t->kind == DIGITS)
            put_digits(out, value, t->text);
        else if (t->kind == GENERAL)
            el_put(out, el_significant(value, 15).text);
        else
            el_put_str(out, t->text);
    }
}

/* ---- Dates ---- */

typedef struct {
    int64_t year, month, day, weekday; /* the month from 0, and the weekday from Sunday */
    int64_t seconds;                   /* since day 0 */
    int64_t thousandths;
} moment;

static moment moment_of(double value, size_t places)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const double step = pow(10, 3 - (double)el_min(places, 3));
    const int64_t milliseconds = (int64_t)(round(value * 86400000 / step) * step);
    const int64_t days = milliseconds / 86400000;
    moment m = {.year = 1900,
                .day = days,
                .weekday = (days + 6) % 7,
                .seconds = milliseconds / 1000,
                .thousandths = milliseconds % 1000};
    for (;;) { /* spreadsheets count a 29 February 1900 */
        const bool is_leap =
            m.year % 4 == 0 && (m.year % 100 || m.year % 400 == 0 || m.year == 1900);
        const int64_t length = lengths[m.month] + (m.month == 1 && is_leap);
        if (!m.month && m.day > 365 + is_leap) {
            m.day -= 365 + is_leap;
            m.year++;
        } else if (m.day > length) {
            m.day -= length;
            m.month++;
        } else {
            return m;
        }
    }
}

static void put_name(el_buffer *out, const char *name, size_t letters)
{
    const size_t sizes[] = {[3] = 3, [4] = strlen(name), [5] = 1};
    el_put_str(out, (el_str){name, sizes[letters == 5 ? 5 : el_min(letters, 4)]});
}

static void put_unit(el_buffer *out, const token *t, const moment *m, bool has_twelve_hours)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const weekdays[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};
    const size_t letters = t->text.size;
    if (letters > 2 && strchr("md", t->letter)) {
        put_name(out, t->letter == 'm' ? months[m->month] : weekdays[m->weekday], letters);
        return;
    }
    const bool wraps = t->kind == UNIT;
    int64_t number = wraps ? m->seconds % 60 : m->seconds;
    if (t->letter == 'y')
        number = letters > 2 ? m->year : m->year % 100;
    else if (t->letter == 'm')
        number = m->month + 1;
    else if (t->letter == 'd')
        number = m->day;
    else if (t->letter == 'h' && has_twelve_hours)
        number = (m->seconds / 3600 + 11) % 12 + 1;
    else if (t->letter == 'h')
        number = wraps ? m->seconds / 3600 % 24 : m->seconds / 3600;
    else if (t->letter == 'n')
        number = wraps ? m->seconds / 60 % 60 : m->seconds / 60;
    el_putf(out, "%0*" PRId64, letters > 1 ? 2 : 1, number);
}

static void put_date(el_buffer *out, double value, const section *s)
{
    size_t places = 0;
    for (const token *t = s->tokens; t < s->tokens + s->count; t++)
        if (t->kind == DIGITS && *t->text.data == '.')
            places = el_min(t->text.size - 1, 3);
    const moment m = moment_of(value, places);
    for (const token *t = s->tokens; t < s->tokens + s->count; t++) {
        if (t->letter) {
            put_unit(out, t, &m, s->counts[HALF_OF_DAY]);
        } else if (t->kind == HALF_OF_DAY) {
            el_put_str(out, (el_str){m.seconds % 86400 < 43200 ? "AM" : "PM", t->text.size / 2});
        } else if (t->kind == DIGITS && *t->text.data == '.') {
            el_putf(out, ".%03d", (int)m.thousandths);
            el_buffer_cut(out, out->size - (3 - places));
        } else {
            el_put_str(out, t->text);
        }
    }
}

void xl_put_number(el_buffer *out, double value, const char *format)
{
    section s, other;
    const char *rest = parse_section(&s, format ? format : "");
    const bool has_own_sign = value < 0 && rest;
    if (has_own_sign)
        parse_section(&s, rest);
    else if (value == 0 && rest && parse_section(&other, rest))
        parse_section(&s, parse_section(&other, rest));

    const bool is_date = s.counts[UNIT] || s.counts[ELAPSED];
    const bool is_understood =
        !s.counts[UNKNOWN] &&
        (is_date ? value >= 0 && value <= LAST_DAY
                 : s.counts[DIGITS] + s.counts[GENERAL] == 1 && fabs(value) < 1e15);
    if (!is_understood) {
        el_put(out, el_significant(value, 15).text);
    } else if (is_date) {
        put_date(out, value, &s);
    } else {
        el_put(out, value < 0 && !has_own_sign ? "-" : "");
        put_plain(out, fabs(value), &s);
    }
}
