/* The prompts of one pass, packed so that what they have in common runs once. */
#ifndef EL_BATCH_H
#define EL_BATCH_H

#include "engine/runtime/prefix_cache.h"

enum {
    EL_BATCH_PROMPTS = 128,
    /* A prompt adds at most six spans: a restored prefix, three that end where a prefix is cached,
       one that ends at a fork, and its last. */
    EL_BATCH_SPANS = 6 * EL_BATCH_PROMPTS
};

typedef struct {
    const el_plan *plan;
    const el_prompt *prompt;
    void *owner; /* the caller's */

    /* Once packed */
    el_prefix_match cached;
    const float *hidden; /* where its wanted rows will be */
} el_batch_item;

/* Zero-initialise it. */
typedef struct {
    el_batch_item items[EL_BATCH_PROMPTS];
    size_t count, tokens;

    /* Once packed */
    el_span spans[EL_BATCH_SPANS];
    el_prefix_entry *reserved[EL_BATCH_SPANS];
    const el_batch_item *through[EL_BATCH_SPANS]; /* any prompt that includes the span */
    size_t span_count;
    int32_t *ids;
    float *hidden;
} el_batch;

/* False if the batch is full. An empty one takes any prompt. */
bool el_batch_add(el_batch *batch, const el_plan *plan, const el_prompt *prompt, void *owner);

/* Estimates the rows that most layers will process, assuming that only the prompts of one plan
 * share tokens. */
size_t el_batch_rows(const el_batch *batch, el_mask mask);

/* Lays the prompts out as a tree of spans. Restores the prefixes that the cache has, and reserves
 * entries for new ones. */
bool el_batch_pack(el_batch *batch, el_prefix_cache *cache, const el_backend *backend, el_mask mask,
                   size_t width, el_error *err);

/* Commits the prefixes that the pass saved, if it ran, and unpins the restored ones. Call it after
 * every el_batch_pack(), even a failed one. */
void el_batch_commit(el_batch *batch, el_prefix_cache *cache);

/* Empties the batch. */
void el_batch_clear(el_batch *batch);

#endif
