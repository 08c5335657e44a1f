#include "engine/text/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct el_splitter {
    pcre2_code *digits; /* a first cut, or NULL */
    pcre2_code *pieces;
    pcre2_match_context *limits;
};

const char *el_split_pattern(el_split split)
{
    switch (split) {
    case EL_SPLIT_QWEN2:
        return "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}|"
               " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
    case EL_SPLIT_QWEN35:
        return "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?[\\p{L}\\p{M}]+|\\p{N}|"
               " ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
    case EL_SPLIT_LFM2:
        return "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}|"
               " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
    default:
        return "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    }
}

/* \s means Unicode's White_Space to the makers' tokenizer. PCRE2's own also takes U+180E. */
static void put_with_white_space(el_buffer *out, const char *pattern)
{
    static const char white[] = "\\t-\\r \\x{85}\\x{A0}\\x{1680}\\x{2000}-\\x{200A}\\x{2028}"
                                "\\x{2029}\\x{202F}\\x{205F}\\x{3000}";
    bool in_class = false;
    for (const char *c = pattern; *c; c++) {
        in_class = *c == '[' || (in_class && *c != ']');
        if (c[0] != '\\' || (c[1] != 's' && c[1] != 'S')) {
            el_put_char(out, *c);
            continue;
        }
        c++;
        if (*c == 'S')
            el_putf(out, "[^%s]", white);
        else
            el_putf(out, "%s%s%s", in_class ? "" : "[", white, in_class ? "" : "]");
    }
}

static pcre2_code *compile(const char *pattern)
{
    el_buffer text = {0};
    pcre2_code *code = NULL;
    int problem;
    PCRE2_SIZE offset;
    put_with_white_space(&text, pattern);
    if (!text.failed)
        code = pcre2_compile((PCRE2_SPTR)text.data, text.size, PCRE2_UTF | PCRE2_ANCHORED, &problem,
                             &offset, NULL);
    if (code)
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where it is not allowed, PCRE2 interprets */
    el_buffer_free(&text);
    return code;
}

bool el_splitter_open(el_splitter **out, el_split split, el_error *err)
{
    el_splitter *splitter = *out = el_new(1, sizeof *splitter);
    if (!splitter)
        return el_fail_memory(err);
    splitter->pieces = compile(el_split_pattern(split));
    splitter->digits = split == EL_SPLIT_SMOLLM ? compile("\\p{N}|\\P{N}+") : NULL;
    splitter->limits = pcre2_match_context_create(NULL);
    if (splitter->pieces && splitter->limits && (splitter->digits || split != EL_SPLIT_SMOLLM)) {
        pcre2_set_match_limit(splitter->limits, UINT32_MAX); /* the patterns take linear time */
        return true;
    }
    el_splitter_close(splitter);
    *out = NULL;
    return el_fail_memory(err);
}

void el_splitter_close(el_splitter *splitter)
{
    if (!splitter)
        return;
    pcre2_code_free(splitter->digits);
    pcre2_code_free(splitter->pieces);
    pcre2_match_context_free(splitter->limits);
    free(splitter);
}

typedef struct {
    const el_splitter *splitter;
    pcre2_match_data *match;
    el_piece_fn *take;
    void *context;
} cutting;

/* Every pattern matches any character, so the matches tile the text. */
static bool cut(const cutting *c, const pcre2_code *code, el_str text, el_error *err)
{
    for (size_t at = 0; at < text.size;) {
        const int status = pcre2_match(code, (PCRE2_SPTR)text.data, text.size, at,
                                       PCRE2_NO_UTF_CHECK, c->match, c->splitter->limits);
        if (status < 0)
            return el_fail(err,
                           status == PCRE2_ERROR_NOMEMORY ? ELIGO_ERR_MEMORY : ELIGO_ERR_INTERNAL,
                           "splitting the text failed with PCRE2 error %d", status);
        const el_str piece = {text.data + at, pcre2_get_ovector_pointer(c->match)[1] - at};
        const bool ok = code == c->splitter->digits ? cut(c, c->splitter->pieces, piece, err)
                                                    : c->take(c->context, piece, err);
        if (!ok)
            return false;
        at += piece.size;
    }
    return true;
}

bool el_split_text(const el_splitter *splitter, el_str text, el_piece_fn *take, void *context,
                   el_error *err)
{
    const cutting c = {.splitter = splitter,
                       .match = pcre2_match_data_create(1, NULL),
                       .take = take,
                       .context = context};
    if (!c.match)
        return el_fail_memory(err);
    const bool ok = cut(&c, splitter->digits ? splitter->digits : splitter->pieces, text, err);
    pcre2_match_data_free(c.match);
    return ok;
}
