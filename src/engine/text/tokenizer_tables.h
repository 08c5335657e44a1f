/* What tokenizer_files.c reads, and tokenizer.c works with. */
#ifndef EL_TOKENIZER_TABLES_H
#define EL_TOKENIZER_TABLES_H

#include "engine/text/splitter.h"
#include "engine/text/vocabulary.h"
#include "engine/text/wordpiece.h"

enum { MAX_WORDS = 64 };

struct el_tokenizer {
    el_vocabulary vocabulary;
    el_wordpiece wordpiece; /* if the vocabulary has plain spelling; the rest is for BPE */
    el_splitter *splitter;
    bool nfc;
    bool whole_pieces; /* a piece that is a token is taken without merging */
    /* Added tokens that are no markup but words, as "python" in LFM2. Text is cut at them first. */
    int32_t words[MAX_WORDS];
    size_t word_count;
};

#endif
