/* The pre-tokenizer: it cuts text into the pieces within which BPE merges. */
#ifndef EL_SPLITTER_H
#define EL_SPLITTER_H

#include "engine/text/tokenizer.h"

typedef struct el_splitter el_splitter;

/* The rule's regular expression, as tokenizer.json spells it. */
const char *el_split_pattern(el_split split);

bool el_splitter_open(el_splitter **splitter, el_split split, el_error *err);
void el_splitter_close(el_splitter *splitter);

typedef bool el_piece_fn(void *context, el_str piece, el_error *err);

/* Calls `take` for each piece of valid UTF-8 text, until it fails. */
bool el_split_text(const el_splitter *splitter, el_str text, el_piece_fn *take, void *context,
                   el_error *err);

#endif
