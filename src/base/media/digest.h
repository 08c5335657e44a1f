/* SHA-256, which identifies pictures. Unlike el_hash(), it is collision-resistant. */
#ifndef EL_DIGEST_H
#define EL_DIGEST_H

#include <string.h>

#include "base/error.h"
#include "base/utf8.h"

typedef struct {
    uint8_t bytes[32];
} el_digest;

/* Hashes `head` followed by `body`. */
bool el_digest_of(el_digest *digest, el_str head, el_str body, el_error *err);

/* Writes its first `count` bytes in hexadecimal, and a NUL. */
void el_digest_hex(char *out, const el_digest *digest, size_t count);

static inline int el_digest_compare(const el_digest *a, const el_digest *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes);
}

#endif
