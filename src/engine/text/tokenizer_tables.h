/* What tokenizer_files.c reads, and tokenizer.c works with. */
#ifndef EL_TOKENIZER_TABLES_H
#define EL_TOKENIZER_TABLES_H

#include "engine/text/splitter.h"
#include "engine/text/vocabulary.h"
#include "engine/text/wordpiece.h"

enum { MAX_WORDS = 512 };

typedef enum { EL_BYTE_LEVEL_BPE, EL_METASPACE_BPE, EL_WORDPIECE } el_tokenizer_kind;

/* U+2581, which stands for a space in a Metaspace vocabulary. */
#define EL_METASPACE "\xE2\x96\x81"

struct el_tokenizer {
    el_tokenizer_kind kind;
    el_vocabulary vocabulary;
    el_wordpiece wordpiece;
    el_splitter *splitter; /* for byte-level BPE, as are the next two */
    bool nfc;
    bool whole_pieces; /* a piece that is a token is taken without merging */
    /* Added tokens that are no markup but text, as "python" in LFM2 and runs of spaces in
     * ModernBERT. Text is cut at them first. */
    int32_t words[MAX_WORDS];
    size_t word_count;
    bool starts_word[256]; /* by byte */
};

#endif
