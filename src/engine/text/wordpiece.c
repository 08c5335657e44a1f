#include "engine/text/wordpiece.h"

#include <utf8proc.h>

#include "engine/text/nfc.h"

enum { MAX_WORD_LENGTH = 100 }; /* in code points; a longer word is unknown */

/* ---- Settings ---- */

static bool require(bool supported, const char *what, el_error *err)
{
    return supported || el_fail(err, ELIGO_ERR_UNSUPPORTED,
                                "WordPiece is supported only with BERT's own %s", what);
}

static bool member_is(const el_json *object, const char *key, const char *text)
{
    return el_str_is(el_json_str(el_json_get(object, key)), text);
}

bool el_wordpiece_read(el_wordpiece *w, const el_json *json, const el_vocabulary *vocabulary,
                       el_error *err)
{
    const el_json *model = el_json_get(json, "model"),
                  *normalizer = el_json_get(json, "normalizer");
    const el_json *strip = el_json_get(normalizer, "strip_accents");
    const el_str unknown = el_json_str(el_json_get(model, "unk_token"));
    uint64_t max_length;
    el_json_unsigned(el_json_get(model, "max_input_chars_per_word"), &max_length);
    w->lowercase = el_json_truthy(el_json_get(normalizer, "lowercase"));
    w->strip_accents = el_json_is_nothing(strip) ? w->lowercase : el_json_truthy(strip);
    w->split_ideographs = el_json_truthy(el_json_get(normalizer, "handle_chinese_chars"));
    w->unknown = el_vocabulary_find(vocabulary, unknown, true);
    if (w->unknown < 0)
        return el_fail(err, ELIGO_ERR_FORMAT, "the unk_token \"%.*s\" is no added token",
                       EL_SHOW(unknown));
    return require(member_is(normalizer, "type", "BertNormalizer") &&
                       el_json_truthy(el_json_get(normalizer, "clean_text")),
                   "normalizer", err) &&
           require(member_is(el_json_get(json, "pre_tokenizer"), "type", "BertPreTokenizer"),
                   "pre_tokenizer", err) &&
           require(member_is(model, "continuing_subword_prefix", EL_CONTINUATION),
                   "continuing_subword_prefix", err) &&
           require(max_length == MAX_WORD_LENGTH, "max_input_chars_per_word", err);
}

/* ---- Normalising ---- */

static utf8proc_category_t category_of(uint32_t code)
{
    return utf8proc_category((utf8proc_int32_t)code);
}

static bool is_space(uint32_t code)
{
    const utf8proc_category_t category = category_of(code);
    return code == '\t' || code == '\n' || code == '\r' || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

static bool is_dropped(uint32_t code)
{
    const utf8proc_category_t category = category_of(code);
    return code == 0xFFFD || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_CO;
}

static bool is_ideograph(uint32_t code)
{
    static const uint32_t ranges[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                         {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                         {0x2F800, 0x2FA1F}};
    for (size_t i = 0; i < EL_COUNT(ranges) && code >= ranges[i][0]; i++)
        if (code <= ranges[i][1])
            return true;
    return false;
}

/* ASCII's symbols, such as $ and +, count too. */
static bool is_punctuation(uint32_t code)
{
    const utf8proc_category_t category = category_of(code);
    return category >= UTF8PROC_CATEGORY_PC &&
           category <= (code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

static uint32_t next_code(el_str text, size_t *at)
{
    uint32_t code = 0;
    *at += el_max(el_utf8_decode(text.data + *at, text.size - *at, &code), 1);
    return code;
}

/* Drops control characters, makes all white space plain, and puts spaces around ideographs. */
static void put_clean(el_buffer *out, const el_wordpiece *w, el_str text)
{
    for (size_t at = 0; at < text.size;) {
        const uint32_t code = next_code(text, &at);
        if (is_space(code)) {
            el_put_char(out, ' ');
        } else if (w->split_ideographs && is_ideograph(code)) {
            el_put_char(out, ' ');
            el_put_code_point(out, code);
            el_put_char(out, ' ');
        } else if (!is_dropped(code)) {
            el_put_code_point(out, code);
        }
    }
}

/* Strips accents, lowers case, and puts spaces around punctuation. */
static void put_folded(el_buffer *out, const el_wordpiece *w, el_str text)
{
    enum { CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 }; /* the one that lowers to two */
    for (size_t at = 0; at < text.size;) {
        const uint32_t code = next_code(text, &at);
        const char *around = is_punctuation(code) ? " " : "";
        if (w->strip_accents && category_of(code) == UTF8PROC_CATEGORY_MN)
            continue;
        el_put(out, around);
        el_put_code_point(out,
                          w->lowercase ? (uint32_t)utf8proc_tolower((utf8proc_int32_t)code) : code);
        if (w->lowercase && code == CAPITAL_I_WITH_DOT)
            el_put_code_point(out, DOT_ABOVE);
        el_put(out, around);
    }
}

/* ---- Words ---- */

static bool starts_a_character(el_str text, size_t at)
{
    return at == text.size || ((unsigned char)text.data[at] & 0xC0) != 0x80;
}

/* The longest token that matches the word at *at, or -1. Advances *at past it. */
static int32_t longest_piece(const el_vocabulary *vocabulary, el_str word, size_t *at)
{
    char piece[sizeof EL_CONTINUATION + 4 * MAX_WORD_LENGTH] = EL_CONTINUATION;
    const size_t mark = *at ? strlen(EL_CONTINUATION) : 0;
    const size_t size = el_min(word.size - *at, vocabulary->longest);
    memcpy(piece + mark, word.data + *at, size);
    for (size_t end = *at + size; end > *at; end--) {
        if (!starts_a_character(word, end))
            continue;
        const int32_t id = el_vocabulary_find(vocabulary, (el_str){piece, mark + end - *at}, false);
        if (id >= 0) {
            *at = end;
            return id;
        }
    }
    return -1;
}

static bool add_word(const el_wordpiece *w, const el_vocabulary *vocabulary, el_str word,
                     el_tokens *out, el_error *err)
{
    int32_t ids[MAX_WORD_LENGTH];
    size_t length = 0, count = 0;
    for (size_t at = 0; at < word.size; at++)
        length += starts_a_character(word, at);
    if (length > MAX_WORD_LENGTH)
        return el_tokens_append(out, &w->unknown, 1, err);
    for (size_t at = 0; at < word.size; count++) {
        ids[count] = longest_piece(vocabulary, word, &at);
        if (ids[count] < 0)
            return el_tokens_append(out, &w->unknown, 1, err);
    }
    return el_tokens_append(out, ids, count, err);
}

/* `first` is the place in `out` where the whole text began. */
static bool add_slice(const el_wordpiece *w, const el_vocabulary *vocabulary, el_str text,
                      el_tokens *out, size_t first, el_error *err)
{
    el_buffer clean = {0}, decomposed = {0}, folded = {0};
    put_clean(&clean, w, text);
    text = el_buffer_str(&clean);
    bool ok = el_buffer_ok(&clean, err) && (!w->strip_accents || el_nfd(&text, &decomposed, err));
    if (ok)
        put_folded(&folded, w, text);
    ok = ok && el_buffer_ok(&folded, err);
    for (const char *at = el_buffer_str(&folded).data; ok && *at; at += strspn(at, " ")) {
        const el_str word = {at, strcspn(at, " ")};
        ok = el_tokens_check(out, first, err) && add_word(w, vocabulary, word, out, err);
        at += word.size;
    }
    el_buffer_free(&clean);
    el_buffer_free(&decomposed);
    el_buffer_free(&folded);
    return ok;
}

/* No step looks across a space, so a long text goes in slices that end at one. */
bool el_wordpiece_tokenize(const el_wordpiece *w, const el_vocabulary *vocabulary, el_str text,
                           el_tokens *out, el_error *err)
{
    enum { SLICE_BYTES = 64 << 10 };
    const size_t first = out->count;
    while (text.size) {
        const size_t least = el_min(SLICE_BYTES, text.size);
        const char *space = memchr(text.data + least, ' ', text.size - least);
        const size_t size = space ? (size_t)(space - text.data) : text.size;
        if (!add_slice(w, vocabulary, (el_str){text.data, size}, out, first, err))
            return false;
        text = (el_str){text.data + size, text.size - size};
    }
    return true;
}
