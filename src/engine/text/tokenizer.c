#include "engine/text/tokenizer.h"

#include <string.h>

#include "engine/text/nfc.h"
#include "engine/text/tokenizer_tables.h"

bool el_tokens_append(el_tokens *tokens, const int32_t *ids, size_t count, el_error *err)
{
    if (!el_reserve(&tokens->ids, &tokens->capacity, tokens->count + count, sizeof *ids))
        return el_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        tokens->ids[tokens->count++] = ids[i];
    return true;
}

/* Merging a piece takes 36 bytes of memory for each of its own, and cannot stop halfway. */
enum { MAX_PIECE_BYTES = 1 << 20 };
/* A text that is a little too long is counted to its end, so that its error can say by how much. */
enum { TOKENS_PAST_THE_CONTEXT = 1 << 16 };

typedef struct {
    const el_tokenizer *tokenizer;
    el_merge_scratch scratch;
    el_buffer word; /* in Metaspace's spelling */
    el_tokens *out;
    size_t first; /* of the text's tokens */
} merging;

static bool blame_text(el_error *err)
{
    memcpy(err->field, EL_SOME_TEXT, sizeof EL_SOME_TEXT);
    return false;
}

bool el_tokens_check(const el_tokens *tokens, size_t first, el_error *err)
{
    const size_t context = tokens->context, count = tokens->count - first;
    if (!context || count <= context || count - context <= TOKENS_PAST_THE_CONTEXT)
        return true;
    (void)el_fail_over(err, ELIGO_ERR_TOO_LONG, context,
                       "the prompt has over %zu tokens, but the model's context is %zu; shorten it",
                       count, context);
    return blame_text(err);
}

static bool check_size(el_str piece, el_error *err)
{
    if (piece.size <= MAX_PIECE_BYTES)
        return true;
    (void)el_fail_over(
        err, ELIGO_ERR_TOO_LONG, MAX_PIECE_BYTES,
        "it has a word, or a run of spaces or symbols, of %zu bytes, and the limit is %d",
        piece.size, MAX_PIECE_BYTES);
    return blame_text(err);
}

static bool take_piece(void *context, el_str piece, el_error *err)
{
    merging *m = context;
    if (!check_size(piece, err) || !el_tokens_check(m->out, m->first, err))
        return false;
    const int32_t id = m->tokenizer->whole_pieces ? el_plain_token(m->tokenizer, piece) : -1;
    return id >= 0 ? el_tokens_append(m->out, &id, 1, err)
                   : el_merge_piece(&m->tokenizer->vocabulary, piece, &m->scratch, m->out, err);
}

/* The bytes of the space, or of the sign for one, that a text starts with. */
static size_t space_at(el_str text)
{
    return el_str_starts(text, EL_METASPACE) ? strlen(EL_METASPACE) : el_str_starts(text, " ");
}

/* Every word begins with the sign for a space, even the first. */
static bool split_at_spaces(merging *m, el_str text, el_error *err)
{
    while (text.size) {
        const size_t start = space_at(text);
        size_t end = start;
        while (end < text.size && !space_at((el_str){text.data + end, text.size - end}))
            end++;
        el_buffer_cut(&m->word, 0);
        el_put(&m->word, EL_METASPACE);
        el_put_str(&m->word, (el_str){text.data + start, end - start});
        if (!el_buffer_ok(&m->word, err) || !take_piece(m, el_buffer_str(&m->word), err))
            return false;
        text = (el_str){text.data + end, text.size - end};
    }
    return true;
}

/* Takes text that has no added word. */
static bool take_stretch(merging *m, el_str text, el_error *err)
{
    if (m->tokenizer->kind == EL_METASPACE_BPE)
        return split_at_spaces(m, text, err);
    return el_split_text(m->tokenizer->splitter, text, take_piece, m, err);
}

/* The longest added word that the text starts with, or -1. */
static int32_t word_at(const el_tokenizer *t, el_str text)
{
    int32_t found = -1;
    if (!t->starts_word[(unsigned char)*text.data])
        return found;
    for (const int32_t *id = t->words; id < t->words + t->word_count; id++) {
        const el_token_text *word = &t->vocabulary.tokens[*id];
        if (word->size <= text.size &&
            memcmp(text.data, t->vocabulary.bytes.data + word->offset, word->size) == 0 &&
            (found < 0 || word->size > el_token_size(t, found)))
            found = *id;
    }
    return found;
}

static bool take_text(merging *m, el_str text, el_error *err)
{
    const el_tokenizer *t = m->tokenizer;
    size_t start = 0;
    for (size_t at = 0; t->word_count && at < text.size; at = el_max(at + 1, start)) {
        const int32_t id = word_at(t, (el_str){text.data + at, text.size - at});
        if (id < 0)
            continue;
        if (!take_stretch(m, (el_str){text.data + start, at - start}, err) ||
            !el_tokens_check(m->out, m->first, err) || !el_tokens_append(m->out, &id, 1, err))
            return false;
        start = at + el_token_size(t, id);
    }
    return take_stretch(m, (el_str){text.data + start, text.size - start}, err);
}

bool el_tokenize(const el_tokenizer *tokenizer, el_str text, el_tokens *out, el_error *err)
{
    if (el_is_wordpiece(tokenizer))
        return el_wordpiece_tokenize(&tokenizer->wordpiece, &tokenizer->vocabulary, text, out, err);
    el_buffer normal = {0};
    merging m = {.tokenizer = tokenizer, .out = out, .first = out->count};
    const bool ok = (!tokenizer->nfc || el_nfc(&text, &normal, err)) && take_text(&m, text, err);
    el_merge_scratch_free(&m.scratch);
    el_buffer_free(&m.word);
    el_buffer_free(&normal);
    return ok;
}

int32_t el_control_token(const el_tokenizer *tokenizer, el_str spelling)
{
    return el_vocabulary_find(&tokenizer->vocabulary, spelling, true);
}

int32_t el_plain_token(const el_tokenizer *tokenizer, el_str bytes)
{
    return el_vocabulary_find(&tokenizer->vocabulary, bytes, false);
}

bool el_is_wordpiece(const el_tokenizer *tokenizer)
{
    return tokenizer->kind == EL_WORDPIECE;
}

bool el_lowers_case(const el_tokenizer *tokenizer)
{
    return tokenizer->wordpiece.lowercase;
}

int32_t el_unknown_token(const el_tokenizer *tokenizer)
{
    return tokenizer->wordpiece.unknown;
}

bool el_continues_word(const el_tokenizer *tokenizer, int32_t id)
{
    const el_vocabulary *v = &tokenizer->vocabulary;
    return el_str_starts((el_str){v->bytes.data + v->tokens[id].offset, v->tokens[id].size},
                         EL_CONTINUATION);
}

size_t el_token_size(const el_tokenizer *tokenizer, int32_t id)
{
    return tokenizer->vocabulary.tokens[id].size;
}

void el_put_token(el_buffer *out, const el_tokenizer *tokenizer, int32_t id)
{
    const el_vocabulary *v = &tokenizer->vocabulary;
    el_str text = {v->bytes.data + v->tokens[id].offset, v->tokens[id].size};
    if (tokenizer->kind == EL_WORDPIECE) {
        const size_t mark = el_continues_word(tokenizer, id) ? strlen(EL_CONTINUATION) : 0;
        el_put(out, mark || !out->size ? "" : " ");
        text = (el_str){text.data + mark, text.size - mark};
    }
    if (tokenizer->kind != EL_METASPACE_BPE) {
        el_put_str(out, text);
        return;
    }
    for (size_t byte = 0; byte < EL_COUNT(v->byte_token); byte++) {
        if (v->byte_token[byte] == id) {
            el_put_char(out, (char)byte);
            return;
        }
    }
    for (size_t at = 0, space; at < text.size; at += el_max(space, 1)) {
        space = space_at((el_str){text.data + at, text.size - at});
        el_put_str(out, space ? el_str_of(" ") : (el_str){text.data + at, 1});
    }
}
