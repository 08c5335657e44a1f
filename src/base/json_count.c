/* Bounds the values of JSON text before it is parsed. Faults of syntax are left to the parser. */
#include "base/json.h"

enum { MAX_TABLE_VALUES = 10 * EL_JSON_MAX_VALUES };

/* The quote that closes the string which opens at `at`, or the text's last byte. */
static size_t end_of_string(el_str text, size_t at)
{
    for (;;) {
        const char *quote = memchr(text.data + at + 1, '"', text.size - at - 1);
        if (!quote)
            return text.size - 1;
        at = (size_t)(quote - text.data);
        size_t backslashes = 0;
        while (text.data[at - 1 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at;
    }
}

/* Each value but the outermost follows a comma or an opening bracket, and so takes two bytes. */
static bool is_within_limit(el_str text, bool by_rows)
{
    size_t values = 0, in_earlier_rows = 0, rows = 1, depth = 0;
    bool is_table = false;
    if (text.size / 2 < EL_JSON_MAX_VALUES)
        return true;
    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        if (c == '"') {
            at = end_of_string(text, at);
        } else if (c == '[' || c == '{') {
            is_table |= by_rows && !depth && c == '[';
            depth++;
            values++;
        } else if (c == ']' || c == '}') {
            depth -= depth > 0;
        } else if (c == ',' && is_table && depth == 1) {
            rows++;
            in_earlier_rows += values;
            values = 1;
        } else if (c == ',') {
            values++;
        }
        if (values > EL_JSON_MAX_VALUES || rows > EL_JSON_MAX_VALUES ||
            in_earlier_rows + values > MAX_TABLE_VALUES)
            return false;
    }
    return true;
}

bool el_json_check_values(el_str text, el_error *err)
{
    return is_within_limit(text, false) ||
           el_fail_over(err, ELIGO_ERR_TOO_LONG, EL_JSON_MAX_VALUES,
                        "the JSON has more than %d values", EL_JSON_MAX_VALUES);
}

bool el_json_check_rows(el_str text, el_error *err)
{
    return is_within_limit(text, true) ||
           el_fail_over(err, ELIGO_ERR_REQUEST, EL_JSON_MAX_VALUES,
                        "the JSON has more than %d values in one row, more rows than that, or over "
                        "%d values in all; JSON Lines may have any number of rows",
                        EL_JSON_MAX_VALUES, MAX_TABLE_VALUES);
}
