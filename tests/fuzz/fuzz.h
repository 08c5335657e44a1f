/* What the fuzzers share. Each checks a property, beyond the sanitizers' own. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdlib.h>

#include "base/error.h"
#include "base/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

static inline bool is_utf8(el_str text)
{
    return el_utf8_valid_size(text) == text.size;
}

/* A refusal is the input's fault, and can be printed. */
static inline void require_clear(const el_error *err)
{
    require(err->status != ELIGO_OK && err->status != ELIGO_ERR_INTERNAL &&
            err->status != ELIGO_ERR_MEMORY);
    require(*err->message && is_utf8(el_str_of(err->message)) && is_utf8(el_str_of(err->field)));
}

#endif
