#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"

typedef struct {
    const char *start, *at, *end;
    el_arena *arena;
    el_json *stack; /* the finished children of the containers that are open */
    size_t height, capacity;
    eligo_status status;
    bool is_lenient;
    el_error *err;
} reader;

static bool syntax_error(reader *r, const char *what)
{
    size_t line = 1, column = 1;
    for (const char *c = r->start; c < r->at; c++) {
        if (*c == '\n') {
            line++;
            column = 1;
        } else if ((*c & 0xC0) != 0x80) { /* not a UTF-8 continuation byte */
            column++;
        }
    }
    return el_fail(r->err, r->status, "invalid JSON at byte %zu (line %zu, column %zu): %s%s",
                   (size_t)(r->at - r->start), line, column, what,
                   r->at == r->end ? ", but the text ends there" : "");
}

/* As syntax_error(), but with a more helpful message for common mistakes. */
static bool unexpected(reader *r, const char *what)
{
    static const struct {
        char start[4], meaning[48];
    } mistakes[] = {{"```", "remove the Markdown fence (```)"},
                    {"/", "JSON has no comments"},
                    {"#", "JSON has no comments"},
                    {"NaN", "JSON has no NaN; write null"},
                    {"Inf", "JSON has no Infinity; write null"},
                    {"'", "strings need double quotes"},
                    {"“", "strings need straight double quotes"}};
    const el_str rest = {r->at, (size_t)(r->end - r->at)};
    const char *before = r->at;
    while (before > r->start && (unsigned char)before[-1] <= ' ')
        before--;
    if (before > r->start && before[-1] == ',' &&
        (el_str_starts(rest, "}") || el_str_starts(rest, "]")))
        return syntax_error(r, "remove the comma after the last item");
    for (size_t i = 0; i < EL_COUNT(mistakes); i++)
        if (el_str_starts(rest, mistakes[i].start))
            return syntax_error(r, mistakes[i].meaning);
    return syntax_error(r, what);
}

static int peek(const reader *r)
{
    return r->at < r->end ? (unsigned char)*r->at : -1;
}

static bool accept(reader *r, char c)
{
    const bool found = peek(r) == c;
    r->at += found;
    return found;
}

static bool accept_word(reader *r, const char *word)
{
    const bool found = el_str_starts((el_str){r->at, (size_t)(r->end - r->at)}, word);
    if (found)
        r->at += strlen(word);
    return found;
}

static bool accept_digits(reader *r)
{
    const char *first = r->at;
    while (peek(r) >= '0' && peek(r) <= '9')
        r->at++;
    return r->at > first;
}

static void skip_space(reader *r)
{
    for (int c = peek(r); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = peek(r))
        r->at++;
}

static bool push(reader *r, el_json value)
{
    if (!el_reserve(&r->stack, &r->capacity, r->height + 1, sizeof *r->stack))
        return el_fail_memory(r->err);
    r->stack[r->height++] = value;
    return true;
}

static bool read_number(reader *r)
{
    const char *first = r->at;
    accept(r, '-');
    if (!accept(r, '0') && !accept_digits(r))
        return syntax_error(r, "expected a digit");
    const char *integer_end = r->at;
    if (accept_digits(r)) {
        r->at = first;
        return syntax_error(r, "a number cannot start with 0; put it in quotes");
    }
    if (accept(r, '.') && !accept_digits(r))
        return syntax_error(r, "expected a digit after the decimal point");
    if (accept(r, 'e') || accept(r, 'E')) {
        if (!accept(r, '+'))
            accept(r, '-');
        if (!accept_digits(r))
            return syntax_error(r, "expected a digit in the exponent");
    }
    const el_str text = {first, (size_t)(r->at - first)};
    const el_json_type type = r->at == integer_end ? EL_JSON_INTEGER : EL_JSON_REAL;
    if (type == EL_JSON_REAL && isinf(el_parse_double(text))) {
        r->at = first;
        return syntax_error(r, "the number is too large to be finite");
    }
    const char *copy = el_arena_copy(r->arena, text);
    if (!copy)
        return el_fail_memory(r->err);
    return push(r, (el_json){.type = type, .count = (uint32_t)text.size, .text = copy});
}

static bool read_hex(reader *r, uint32_t *unit)
{
    *unit = 0;
    for (int i = 0; i < 4; i++, r->at++) {
        const int c = peek(r), letter = c | 0x20;
        if (c >= '0' && c <= '9')
            *unit = *unit << 4 | (uint32_t)(c - '0');
        else if (letter >= 'a' && letter <= 'f')
            *unit = *unit << 4 | (uint32_t)(letter - 'a' + 10);
        else
            return syntax_error(r, "expected four hexadecimal digits after \\u");
    }
    return true;
}

static bool read_escape(reader *r, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt", escaped[] = "\"\\/\b\f\n\r\t";
    const char *backslash = r->at++;
    for (size_t i = 0; letters[i]; i++) {
        if (accept(r, letters[i])) {
            *code = (unsigned char)escaped[i];
            return true;
        }
    }
    if (!accept(r, 'u'))
        return syntax_error(r, "unknown escape; write a backslash as \\\\");
    if (!read_hex(r, code))
        return false;
    if (*code < 0xD800 || *code > 0xDFFF)
        return true;
    uint32_t low = 0;
    if (*code < 0xDC00 && accept_word(r, "\\u") && !read_hex(r, &low))
        return false;
    if ((low < 0xDC00 || low > 0xDFFF) && r->is_lenient) {
        r->at = backslash + strlen("\\uD800");
        *code = 0xFFFD;
        return true;
    }
    if (low < 0xDC00 || low > 0xDFFF) {
        r->at = backslash;
        return syntax_error(r, "half of a UTF-16 surrogate pair");
    }
    *code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
    return true;
}

static bool read_string(reader *r)
{
    const char *close = ++r->at;
    while (close < r->end && *close != '"')
        close += *close == '\\' && close + 1 < r->end ? 2 : 1;
    /* Unescaping never makes a string longer. */
    char *text = el_arena_new(r->arena, (size_t)(close - r->at) + 1, 1);
    if (!text)
        return el_fail_memory(r->err);

    size_t size = 0;
    while (r->at < close) {
        uint32_t code = 0;
        if (*r->at == '\\') {
            if (!read_escape(r, &code))
                return false;
        } else {
            const size_t length = el_utf8_decode(r->at, (size_t)(close - r->at), &code);
            if (!length)
                return syntax_error(r, "not valid UTF-8");
            if (code < 0x20)
                return syntax_error(
                    r, "a line break or control character in a string must be escaped");
            r->at += length;
        }
        size += el_utf8_encode(text + size, code);
    }
    if (!accept(r, '"'))
        return syntax_error(r, "expected the string's closing quote");
    return push(r, (el_json){.type = EL_JSON_STRING, .count = (uint32_t)size, .text = text});
}

static bool read_key(reader *r)
{
    skip_space(r);
    if (peek(r) != '"')
        return unexpected(r, "expected a key in double quotes");
    if (!read_string(r))
        return false;
    skip_space(r);
    return accept(r, ':') || syntax_error(r, "expected ':' after the key");
}

static bool read_value(reader *r, int depth);

static bool read_container(reader *r, el_json_type type, int depth)
{
    const bool object = type == EL_JSON_OBJECT;
    const char close = object ? '}' : ']';
    const size_t floor = r->height;
    if (depth == EL_JSON_MAX_DEPTH)
        return syntax_error(r, "nested more than 128 levels deep");
    r->at++;
    skip_space(r);
    if (!accept(r, close)) {
        do {
            if ((object && !read_key(r)) || !read_value(r, depth + 1))
                return false;
            skip_space(r);
        } while (accept(r, ','));
        if (!accept(r, close))
            return syntax_error(r, object ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    const size_t count = r->height - floor;
    el_json *items = el_arena_new(r->arena, count, sizeof *items);
    if (!items)
        return el_fail_memory(r->err);
    if (count)
        memcpy(items, r->stack + floor, count * sizeof *items);
    r->height = floor;
    const size_t size = object ? count / 2 : count;
    return push(r, (el_json){.type = type, .count = (uint32_t)size, .items = items});
}

/* Leaves the value on the stack. */
static bool read_value(reader *r, int depth)
{
    skip_space(r);
    const int c = peek(r);
    if (c == '"')
        return read_string(r);
    if (c == '{' || c == '[')
        return read_container(r, c == '{' ? EL_JSON_OBJECT : EL_JSON_ARRAY, depth);
    if (r->is_lenient &&
        (accept_word(r, "NaN") || accept_word(r, "Infinity") || accept_word(r, "-Infinity")))
        return push(r, (el_json){.type = EL_JSON_NULL});
    if (c == '-' || (c >= '0' && c <= '9'))
        return read_number(r);
    if (accept_word(r, "null"))
        return push(r, (el_json){.type = EL_JSON_NULL});
    if (accept_word(r, "true"))
        return push(r, (el_json){.type = EL_JSON_TRUE});
    if (accept_word(r, "false"))
        return push(r, (el_json){.type = EL_JSON_FALSE});
    return unexpected(r, "expected a value");
}

static bool read_document(reader *r, const el_json **root)
{
    accept_word(r, "\xEF\xBB\xBF");
    if (!read_value(r, 0))
        return false;
    skip_space(r);
    if (r->at < r->end)
        return syntax_error(r, "more text follows the value");
    el_json *value = el_arena_new(r->arena, 1, sizeof *value);
    if (!value)
        return el_fail_memory(r->err);
    assert(r->height == 1);
    *value = r->stack[0];
    *root = value;
    return true;
}

static bool parse(const el_json **root, el_arena *arena, el_str text, eligo_status status,
                  bool is_lenient, el_error *err)
{
    *root = NULL;
    if (text.size > INT32_MAX)
        return el_fail(err, status, "JSON of %zu bytes is over the limit of 2 GiB", text.size);
    if (status == ELIGO_ERR_REQUEST && !el_json_check_rows(text, err))
        return false;
    const char *start = text.size ? text.data : "";
    reader r = {.start = start,
                .at = start,
                .end = start + text.size,
                .arena = arena,
                .status = status,
                .is_lenient = is_lenient,
                .err = err};
    const bool ok = read_document(&r, root);
    free(r.stack);
    return ok;
}

bool el_json_parse(const el_json **root, el_arena *arena, el_str text, eligo_status status,
                   el_error *err)
{
    return parse(root, arena, text, status, false, err);
}

bool el_json_parse_records(const el_json **root, el_arena *arena, el_str text, el_error *err)
{
    return parse(root, arena, text, ELIGO_ERR_REQUEST, true, err);
}
