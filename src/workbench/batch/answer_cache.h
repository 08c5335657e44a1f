/* The answers of earlier rows, by their requests' digests. The least recently used go first. */
#ifndef BT_ANSWER_CACHE_H
#define BT_ANSWER_CACHE_H

#include "workbench/batch/answer.h"

enum { BT_CACHE_BYTES = 32 << 20 };

/* Zeroed, it is empty. */
typedef struct {
    struct bt_cache_entry **buckets, *oldest, *newest;
    size_t bytes;
} bt_answer_cache;

/* NULL if it has none. The answer lasts until the next one is added. */
const bt_answer *bt_answer_cache_find(bt_answer_cache *cache, const bt_digest *digest);

/* Moves the answer into the cache. It leaves it to the caller if the digest is known already, if
 * it would not fit, or if memory is short. */
void bt_answer_cache_add(bt_answer_cache *cache, const bt_digest *digest, bt_answer *answer);

void bt_answer_cache_free(bt_answer_cache *cache);

#endif
