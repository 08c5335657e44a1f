/* Byte-level BPE, as in the Qwen, LFM2, SmolLM2 and ModernBERT vocabularies; BPE over characters
 * with a sign for the space (Metaspace), as in mmBERT's; or BERT's WordPiece. */
#ifndef EL_TOKENIZER_H
#define EL_TOKENIZER_H

#include "base/json.h"

/* A zeroed el_tokens is empty. Release `ids` with free(). */
typedef struct {
    int32_t *ids;
    size_t count, capacity;
    size_t context; /* unless it is 0, el_tokenize() gives up on a text that is far over this */
} el_tokens;

bool el_tokens_append(el_tokens *tokens, const int32_t *ids, size_t count, el_error *err);

/* Fails if the tokens from `first` on, which are one text's so far, are far over the context. */
bool el_tokens_check(const el_tokens *tokens, size_t first, el_error *err);

/* How text is cut into the pieces within which tokens merge. */
typedef enum {
    EL_SPLIT_QWEN2,
    EL_SPLIT_QWEN35, /* as Qwen2, but combining marks count as letters */
    EL_SPLIT_LFM2,   /* as Qwen2, but digits go in threes */
    EL_SPLIT_GPT2,
    EL_SPLIT_SMOLLM, /* every digit apart, then as GPT-2 */
    EL_SPLIT_COUNT,
    EL_SPLIT_FROM_FILE = EL_SPLIT_COUNT
} el_split;

/* It does not change once it is open, so threads may share it. */
typedef struct el_tokenizer el_tokenizer;

/* From tokenizer.json and tokenizer_config.json, which may be NULL. A `split` other than
 * EL_SPLIT_FROM_FILE overrides the file's. Every id is below `id_limit`. */
bool el_tokenizer_from_json(el_tokenizer **tokenizer, const el_json *json, const el_json *config,
                            el_split split, size_t id_limit, el_error *err);
bool el_tokenizer_from_gguf(el_tokenizer **tokenizer, const el_json *metadata, el_split split,
                            size_t id_limit, el_error *err);
void el_tokenizer_close(el_tokenizer *tokenizer);

/* The field of el_tokenize()'s ELIGO_ERR_TOO_LONG. Only its caller knows which text that was. */
#define EL_SOME_TEXT "text"

/* Appends the tokens of valid UTF-8 text. It is plain text: it never yields a control token. Fails
 * with ELIGO_ERR_TOO_LONG on a BPE piece of over 1 MiB, and as out->context says. */
bool el_tokenize(const el_tokenizer *tokenizer, el_str text, el_tokens *out, el_error *err);

/* The added token with this spelling, such as "<|im_end|>", or -1. */
int32_t el_control_token(const el_tokenizer *tokenizer, el_str spelling);

/* The ordinary token with exactly these bytes, or -1. */
int32_t el_plain_token(const el_tokenizer *tokenizer, el_str bytes);

bool el_is_wordpiece(const el_tokenizer *tokenizer);

/* For WordPiece: whether it lowers the text's case, and whether a token continues a word ("##"). */
bool el_lowers_case(const el_tokenizer *tokenizer);
bool el_continues_word(const el_tokenizer *tokenizer, int32_t id);
/* Its token for a word that the vocabulary cannot spell. */
int32_t el_unknown_token(const el_tokenizer *tokenizer);

/* The bytes of text that a token stands for. */
size_t el_token_size(const el_tokenizer *tokenizer, int32_t id);

/* Appends a token as people read it. A character may take several tokens. */
void el_put_token(el_buffer *out, const el_tokenizer *tokenizer, int32_t id);

#endif
