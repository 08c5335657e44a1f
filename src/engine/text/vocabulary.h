/* The tables of a vocabulary, and the merge loop of BPE. */
#ifndef EL_VOCABULARY_H
#define EL_VOCABULARY_H

#include "engine/text/tokenizer.h"

typedef struct {
    uint32_t offset, size; /* in el_vocabulary.bytes */
    bool control;
} el_token_text;

typedef struct {
    int32_t left, right, merged;
    uint32_t rank; /* from 1; 0 marks a free slot */
} el_merge;

typedef struct {
    el_buffer bytes;
    el_pages tables;       /* holds the three below */
    el_token_text *tokens; /* by id */
    size_t id_limit, merge_count;
    size_t longest;    /* bytes of an ordinary token */
    uint32_t *by_text; /* open-addressed: a tag, and within id_mask an id plus 1; or 0 */
    uint32_t id_mask;
    int32_t last_merged;
    el_merge *merges; /* open-addressed */
    size_t text_slots, merge_slots;
    bool plain_spelling;  /* tokens are spelled as their text, and not in the alphabet below */
    int16_t byte_of[324]; /* the byte that a character of a token's spelling stands for, or -1 */
    int32_t byte_token[256];
} el_vocabulary;

/* Makes room for so many tokens and merges. Free it even after a failure. */
bool el_vocabulary_init(el_vocabulary *vocabulary, size_t id_limit, size_t tokens, size_t merges,
                        el_error *err);
void el_vocabulary_free(el_vocabulary *vocabulary);

/* With byte-level BPE, an ordinary token is spelled in the files' alphabet of one printable
 * character for each byte. */
bool el_vocabulary_add(el_vocabulary *vocabulary, uint64_t id, el_str spelling, bool control,
                       el_error *err);
/* After all tokens: a character that is not among them becomes tokens such as <0xE2>. */
void el_vocabulary_use_byte_fallback(el_vocabulary *vocabulary);
/* After all tokens, and in order of rank. */
bool el_vocabulary_add_merge(el_vocabulary *vocabulary, el_str left, el_str right, el_error *err);

/* The id, or -1. */
int32_t el_vocabulary_find(const el_vocabulary *vocabulary, el_str bytes, bool control);

/* Memory that the merge loop keeps from piece to piece. Zeroed, it is empty. */
typedef struct {
    struct el_symbol *symbols;
    uint64_t *heap;
    size_t symbol_capacity, heap_capacity, heap_size;
} el_merge_scratch;

void el_merge_scratch_free(el_merge_scratch *scratch);

/* Appends the tokens of one piece, in time n log n. */
bool el_merge_piece(const el_vocabulary *vocabulary, el_str piece, el_merge_scratch *scratch,
                    el_tokens *out, el_error *err);

#endif
