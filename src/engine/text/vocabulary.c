#include "engine/text/vocabulary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static size_t slots_for(size_t entries)
{
    size_t slots = 16;
    while (slots < entries + entries / 2 + 1)
        slots *= 2;
    return slots;
}

static size_t first_slot(uint64_t key, size_t slots)
{
    return (key * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (slots - 1);
}

bool el_vocabulary_init(el_vocabulary *v, size_t id_limit, size_t tokens, size_t merges,
                        el_error *err)
{
    *v = (el_vocabulary){
        .id_limit = id_limit, .text_slots = slots_for(tokens), .merge_slots = slots_for(merges)};
    while (v->id_mask < id_limit)
        v->id_mask = 2 * v->id_mask + 1;
    /* A printable byte stands for itself, and the other 68 are U+0100 onwards. */
    memset(v->byte_of, 0xFF, sizeof v->byte_of);
    for (int16_t byte = 0, other = 256; byte < 256; byte++) {
        const bool printable = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        v->byte_of[printable ? byte : other++] = byte;
        v->byte_token[byte] = -1;
    }
    /* The tables are filled at random, which is far quicker on huge pages. */
    const size_t merge_bytes = v->merge_slots * sizeof *v->merges;
    const size_t text_bytes = v->text_slots * sizeof *v->by_text;
    if (!el_pages_alloc(&v->tables, merge_bytes + text_bytes + id_limit * sizeof *v->tokens))
        return el_fail_memory(err);
    v->merges = v->tables.data;
    v->by_text = (void *)(v->merges + v->merge_slots);
    v->tokens = (void *)(v->by_text + v->text_slots);
    return true;
}

void el_vocabulary_free(el_vocabulary *v)
{
    el_buffer_free(&v->bytes);
    el_pages_free(&v->tables);
}

static bool is_token(const el_vocabulary *v, size_t id, el_str bytes, bool control)
{
    const el_token_text *token = &v->tokens[id];
    return token->size && token->control == control &&
           el_str_equal((el_str){v->bytes.data + token->offset, token->size}, bytes);
}

/* The slot that holds the token, or the free one where it belongs. *tag is what its entry has above
 * the id: more bits of the hash, which spare a look at nearly all other tokens. */
static uint32_t *text_slot(const el_vocabulary *v, el_str bytes, bool control, uint32_t *tag)
{
    const uint64_t hash = el_hash(EL_HASH_START, bytes.data, bytes.size);
    size_t at = first_slot(hash, v->text_slots);
    *tag = (uint32_t)hash & ~v->id_mask;
    for (uint32_t entry; (entry = v->by_text[at]); at = (at + 1) & (v->text_slots - 1))
        if ((entry & ~v->id_mask) == *tag && is_token(v, (entry & v->id_mask) - 1, bytes, control))
            break;
    return &v->by_text[at];
}

int32_t el_vocabulary_find(const el_vocabulary *v, el_str bytes, bool control)
{
    uint32_t tag;
    return (int32_t)(*text_slot(v, bytes, control, &tag) & v->id_mask) - 1;
}

/* Appends the bytes that a spelling stands for to v->bytes. */
static bool put_bytes(el_vocabulary *v, el_str spelling, el_error *err)
{
    size_t size = v->bytes.size;
    el_put_str(&v->bytes, spelling); /* room enough */
    if (!el_buffer_ok(&v->bytes, err))
        return false;
    if (v->plain_spelling)
        return true;
    for (size_t at = 0; at < spelling.size;) {
        uint32_t code;
        const size_t length = el_utf8_decode(spelling.data + at, spelling.size - at, &code);
        if (!length || code >= EL_COUNT(v->byte_of) || v->byte_of[code] < 0)
            return el_fail(err, ELIGO_ERR_FORMAT, "\"%.*s\" is not a byte-level token",
                           EL_SHOW(spelling));
        v->bytes.data[size++] = (char)v->byte_of[code];
        at += length;
    }
    el_buffer_cut(&v->bytes, size);
    return true;
}

bool el_vocabulary_add(el_vocabulary *v, uint64_t id, el_str spelling, bool control, el_error *err)
{
    const size_t offset = v->bytes.size;
    if (id >= v->id_limit || offset + spelling.size > UINT32_MAX)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "token \"%.*s\" has the id %" PRIu64 ", but the model has only %zu tokens",
                       EL_SHOW(spelling), id, v->id_limit);
    if (v->tokens[id].size || !spelling.size)
        return true; /* added tokens are listed in more than one place */
    if (control)
        el_put_str(&v->bytes, spelling);
    if (!(control ? el_buffer_ok(&v->bytes, err) : put_bytes(v, spelling, err)))
        return false;
    const el_str bytes = {v->bytes.data + offset, v->bytes.size - offset};
    v->tokens[id] = (el_token_text){(uint32_t)offset, (uint32_t)bytes.size, control};
    uint32_t tag, *slot = text_slot(v, bytes, control, &tag);
    *slot = tag | ((uint32_t)id + 1);
    if (!control)
        v->longest = el_max(v->longest, bytes.size);
    if (!control && bytes.size == 1)
        v->byte_token[(unsigned char)bytes.data[0]] = (int32_t)id;
    return true;
}

void el_vocabulary_use_byte_fallback(el_vocabulary *v)
{
    for (unsigned byte = 0; byte < EL_COUNT(v->byte_token); byte++) {
        char spelling[8];
        snprintf(spelling, sizeof spelling, "<0x%02X>", byte);
        v->byte_token[byte] = el_vocabulary_find(v, el_str_of(spelling), false);
    }
}

static el_merge *merge_slot(const el_vocabulary *v, int32_t left, int32_t right)
{
    size_t at = first_slot((uint64_t)left * 0x1000193 + (uint64_t)right, v->merge_slots);
    while (v->merges[at].rank && (v->merges[at].left != left || v->merges[at].right != right))
        at = (at + 1) & (v->merge_slots - 1);
    return &v->merges[at];
}

bool el_vocabulary_add_merge(el_vocabulary *v, el_str left, el_str right, el_error *err)
{
    const size_t start = v->bytes.size;
    if (!put_bytes(v, left, err))
        return false;
    const size_t middle = v->bytes.size;
    if (!put_bytes(v, right, err))
        return false;
    const char *bytes = v->bytes.data;
    /* Merges mostly make the tokens in the order of their ids. */
    const el_str both = {bytes + start, v->bytes.size - start};
    const size_t next = (size_t)v->last_merged + 1;
    v->last_merged = next < v->id_limit && is_token(v, next, both, false)
                         ? (int32_t)next
                         : el_vocabulary_find(v, both, false);
    const el_merge merge = {
        .left = el_vocabulary_find(v, (el_str){bytes + start, middle - start}, false),
        .right = el_vocabulary_find(v, (el_str){bytes + middle, v->bytes.size - middle}, false),
        .merged = v->last_merged,
        .rank = (uint32_t)++v->merge_count};
    el_buffer_cut(&v->bytes, start);
    /* Merges that were derived from SentencePiece also spell its markup, which text must not. */
    if (v->plain_spelling && (merge.left < 0 || merge.right < 0 || merge.merged < 0))
        return true;
    if (merge.left < 0 || merge.right < 0 || merge.merged < 0)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "the merge \"%.*s %.*s\" uses a token that is not in the vocabulary",
                       EL_SHOW(left), EL_SHOW(right));
    *merge_slot(v, merge.left, merge.right) = merge;
    return true;
}

/* ---- The merge loop ----
 *
 * A piece is a linked list of symbols. The heap holds rank << 32 | place for each pair that could
 * merge, so the earliest rule comes first, and the leftmost on a tie. An entry whose pair has since
 * changed no longer matches its symbol's rank. */

struct el_symbol {
    int32_t id, merged;
    uint32_t rank; /* of the merge with the next symbol, or 0 */
    uint32_t previous, next;
};

static void heap_push(el_merge_scratch *s, uint64_t key)
{
    size_t at = s->heap_size++;
    for (; at > 0 && s->heap[(at - 1) / 2] > key; at = (at - 1) / 2)
        s->heap[at] = s->heap[(at - 1) / 2];
    s->heap[at] = key;
}

static uint64_t heap_pop(el_merge_scratch *s)
{
    const uint64_t top = s->heap[0], key = s->heap[--s->heap_size];
    size_t at = 0;
    for (size_t child = 1; child < s->heap_size; at = child, child = 2 * at + 1) {
        child += child + 1 < s->heap_size && s->heap[child + 1] < s->heap[child];
        if (s->heap[child] >= key)
            break;
        s->heap[at] = s->heap[child];
    }
    s->heap[at] = key;
    return top;
}

static void offer_pair(const el_vocabulary *v, el_merge_scratch *s, uint32_t at, uint32_t end)
{
    struct el_symbol *symbol = &s->symbols[at];
    symbol->rank = 0;
    if (symbol->next == end)
        return;
    const el_merge *merge = merge_slot(v, symbol->id, s->symbols[symbol->next].id);
    symbol->rank = merge->rank;
    symbol->merged = merge->merged;
    if (merge->rank)
        heap_push(s, (uint64_t)merge->rank << 32 | at);
}

static bool unspellable(el_str piece, size_t at, el_error *err)
{
    uint32_t code;
    while (!el_utf8_decode(piece.data + at, piece.size - at, &code) && at > 0)
        at--;
    return el_fail(err, ELIGO_ERR_REQUEST,
                   "this model's vocabulary has no token for the character U+%04" PRIX32
                   "; remove it, or use another model",
                   code);
}

/* A symbol for each byte or, with plain spelling, for each character that the vocabulary has. */
static bool make_symbols(uint32_t *count, const el_vocabulary *v, el_str piece, el_merge_scratch *s,
                         el_error *err)
{
    *count = 0;
    for (size_t at = 0, size; at < piece.size; at += size, ++*count) {
        uint32_t code;
        size = v->plain_spelling ? el_utf8_decode(piece.data + at, piece.size - at, &code) : 0;
        int32_t id = size ? el_vocabulary_find(v, (el_str){piece.data + at, size}, false) : -1;
        if (id < 0) {
            size = 1;
            id = v->byte_token[(unsigned char)piece.data[at]];
        }
        if (id < 0)
            return unspellable(piece, at, err);
        s->symbols[*count] =
            (struct el_symbol){.id = id, .previous = *count - 1, .next = *count + 1};
    }
    return true;
}

bool el_merge_piece(const el_vocabulary *v, el_str piece, el_merge_scratch *s, el_tokens *out,
                    el_error *err)
{
    uint32_t end;
    /* A merge takes one entry off the heap, and puts at most two on. */
    if (piece.size > INT32_MAX ||
        !el_reserve(&s->symbols, &s->symbol_capacity, piece.size, sizeof *s->symbols) ||
        !el_reserve(&s->heap, &s->heap_capacity, 2 * piece.size, sizeof *s->heap))
        return el_fail_memory(err);
    if (!make_symbols(&end, v, piece, s, err))
        return false;
    for (uint32_t i = 0; i < end; i++)
        offer_pair(v, s, i, end);

    while (s->heap_size) {
        const uint64_t key = heap_pop(s);
        const uint32_t at = (uint32_t)key;
        struct el_symbol *symbol = &s->symbols[at];
        if (symbol->rank != key >> 32)
            continue;
        s->symbols[symbol->next].rank = 0;
        symbol->id = symbol->merged;
        symbol->next = s->symbols[symbol->next].next;
        if (symbol->next != end)
            s->symbols[symbol->next].previous = at;
        offer_pair(v, s, at, end);
        if (at > 0)
            offer_pair(v, s, symbol->previous, end);
    }
    for (uint32_t at = 0; at != end; at = s->symbols[at].next)
        if (!el_tokens_append(out, &s->symbols[at].id, 1, err))
            return false;
    return true;
}

void el_merge_scratch_free(el_merge_scratch *scratch)
{
    free(scratch->symbols);
    free(scratch->heap);
}
