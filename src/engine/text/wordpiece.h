/* WordPiece, as in BERT: text is cleaned and cut into words, and each word into the longest pieces
 * that the vocabulary has. */
#ifndef EL_WORDPIECE_H
#define EL_WORDPIECE_H

#include "engine/text/vocabulary.h"

/* The mark of a piece that continues a word. */
#define EL_CONTINUATION "##"

typedef struct {
    bool lowercase, strip_accents, split_ideographs;
    int32_t unknown; /* the token for a word that cannot be spelled */
} el_wordpiece;

/* Reads the settings of a tokenizer.json, whose tokens are in the vocabulary already. */
bool el_wordpiece_read(el_wordpiece *wordpiece, const el_json *json,
                       const el_vocabulary *vocabulary, el_error *err);

bool el_wordpiece_tokenize(const el_wordpiece *wordpiece, const el_vocabulary *vocabulary,
                           el_str text, el_tokens *out, el_error *err);

#endif
