#include "workbench/table/formula.h"

#include <string.h>

/* The end of the run of `characters` that starts at `at`. */
static size_t skip(el_str text, size_t at, const char *characters)
{
    while (at < text.size && text.data[at] && strchr(characters, text.data[at]))
        at++;
    return at;
}

/* The end of an exponent such as "e-3" that starts at `at`, or `at` if there is none. */
static size_t skip_exponent(el_str text, size_t at)
{
    if (skip(text, at, "eE") != at + 1)
        return at;
    const size_t digits = at + 1 + (skip(text, at + 1, "+-") > at + 1);
    const size_t end = skip(text, digits, "0123456789");
    return end > digits ? end : at;
}

bool tb_is_formula(el_str cell)
{
    const el_str text = el_str_trim(cell);
    if (!skip(text, 0, "=+-@"))
        return false;
    size_t end = skip(text, 1, "0123456789.,");
    if (end > 1) /* or else -E3 would pass, which is a reference to a cell */
        end = skip_exponent(text, end);
    return *text.data == '=' || *text.data == '@' || end + el_str_ends(text, "%") < text.size;
}

el_str tb_unescape_formula(el_str cell)
{
    if (!el_str_starts(cell, "'"))
        return cell;
    const el_str rest = {cell.data + 1, cell.size - 1};
    return tb_is_formula(rest) ? rest : cell;
}
