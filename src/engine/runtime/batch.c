#include "engine/runtime/batch.h"

#include <assert.h>
#include <string.h>

/* A start that two states share gets an entry beside theirs, so it must save more tokens. */
enum { WORTH_SHARING = 4 * EL_WORTH_KEEPING };

static size_t length_of(const el_batch_item *item)
{
    return el_prompt_length(item->plan, item->prompt);
}

/* -1 past the end. */
static int32_t token_of(const el_batch_item *item, size_t position)
{
    return position < length_of(item) ? el_prompt_token(item->plan, item->prompt, position) : -1;
}

/* Orders two prompts that agree before `position` by what they have there. Pictures differ by their
 * content, so prompts never fork inside one. */
static int compare_at(const el_batch_item *a, const el_batch_item *b, size_t position)
{
    const int32_t first = token_of(a, position), second = token_of(b, position);
    if (first == EL_GRID_START && second == EL_GRID_START)
        return el_digest_compare(el_plan_key_at(a->plan, position),
                                 el_plan_key_at(b->plan, position));
    return (first > second) - (first < second);
}

static size_t common_length(const el_batch_item *a, const el_batch_item *b)
{
    size_t count = a->plan == b->plan ? a->plan->shared_prefix.count : 0;
    while (count < length_of(a) && compare_at(a, b, count) == 0)
        count++;
    return count;
}

bool el_batch_add(el_batch *batch, const el_plan *plan, const el_prompt *prompt, void *owner)
{
    const el_batch_item item = {.plan = plan, .prompt = prompt, .owner = owner};
    const bool follows = batch->count && batch->items[batch->count - 1].plan == plan;
    size_t added = 0;
    if (batch->count)
        added = length_of(&item) - (follows ? plan->shared_prefix.count : 0);
    if (batch->count == EL_BATCH_PROMPTS || batch->tokens + added > plan->backend->pass_tokens)
        return false;
    batch->items[batch->count++] = item;
    batch->tokens += added;
    return true;
}

static bool starts_a_plan(const el_batch *batch, const el_batch_item *item)
{
    return item == batch->items || item[-1].plan != item->plan;
}

size_t el_batch_rows(const el_batch *batch, el_mask mask)
{
    size_t rows = 0;
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++)
        rows += length_of(item) - (mask == EL_MASK_FULL || starts_a_plan(batch, item)
                                       ? 0
                                       : item->plan->shared_prefix.count);
    return rows;
}

/* ---- The tree ---- */

typedef struct {
    el_batch *batch;
    el_prefix_cache *cache;
    const el_backend *backend;
    bool blocks;
    size_t width;
    size_t ids, rows; /* used so far */
} packer;

/* Items next to one another in sorted order, which are the same up to `position`. */
typedef struct {
    el_batch_item **first, **end;
    size_t position, parent;
} branch;

/* Orders prompts by what is restored for them. */
static int compare_roots(const el_batch_item *a, const el_batch_item *b)
{
    if (a->cached.entry != b->cached.entry)
        return (uintptr_t)a->cached.entry < (uintptr_t)b->cached.entry ? -1 : 1;
    return (a->cached.count > b->cached.count) - (a->cached.count < b->cached.count);
}

/* Orders prompts so that those with the same beginning are together. Under EL_MASK_BLOCKS a token
 * sees its whole block, so prompts have nothing in common unless their shared prefixes end at the
 * same position. */
static int compare(const packer *p, const el_batch_item *a, const el_batch_item *b)
{
    const int by_root = compare_roots(a, b);
    if (by_root)
        return by_root;
    if (p->blocks && a->plan->shared_prefix.count != b->plan->shared_prefix.count)
        return a->plan->shared_prefix.count < b->plan->shared_prefix.count ? -1 : 1;
    return compare_at(a, b, common_length(a, b));
}

/* Whether two prompts that agree before `position` have the next span in common too. */
static bool go_together(const packer *p, const el_batch_item *a, const el_batch_item *b,
                        size_t position)
{
    const size_t shared_prefix = a->plan->shared_prefix.count;
    if (!p->blocks)
        return compare_at(a, b, position) == 0;
    if (position < shared_prefix)
        return b->plan->shared_prefix.count == shared_prefix &&
               common_length(a, b) >= shared_prefix;
    return compare(p, a, b) == 0;
}

/* Where a state that the cache has seen parts from this one, or 0 if that is not worth an entry. */
static size_t shared_start(const el_batch_item *item)
{
    const el_prefix_match *cached = &item->cached;
    const bool worth = cached->seen >= cached->count + WORTH_SHARING;
    return worth && cached->seen < item->plan->stem ? cached->seen : 0;
}

/* Where the state's own entry ends. A recurrent state serves the next turn only if it is saved at
 * the stem. Once the cache has that, a state that comes again is saved whole. */
static size_t end_of_entry(const packer *p, const el_batch_item *item)
{
    const el_plan *plan = item->plan;
    if (!p->backend->resumes_anywhere && plan->stem >= item->cached.count + EL_WORTH_KEEPING)
        return plan->stem;
    return plan->shared_prefix.count;
}

/* Where the branch's first span ends: at a fork, or sooner at a point worth caching. */
static size_t end_of_span(const packer *p, branch b, el_prefix_entry **reserved)
{
    const el_batch_item *first = *b.first;
    size_t end = common_length(first, b.end[-1]);
    if (p->blocks && b.position < first->plan->shared_prefix.count)
        end = first->plan->shared_prefix.count;
    *reserved = NULL;
    for (el_batch_item **item = b.first; item < b.end && !*reserved; item++) {
        const el_plan *plan = (*item)->plan;
        const size_t worth = (*item)->cached.count + EL_WORTH_KEEPING;
        const size_t points[] = {p->blocks ? 0 : plan->system_prefix, shared_start(*item),
                                 end_of_entry(p, *item)};
        for (size_t i = 0; i < EL_COUNT(points) && !*reserved; i++) {
            if (points[i] > b.position && points[i] <= end && points[i] >= worth)
                *reserved = el_prefix_cache_reserve(p->cache, p->backend, plan, points[i]);
        }
    }
    return *reserved ? (*reserved)->count : end;
}

/* Gives the span that ends some prompts the rows that they want. Those of a restored prefix come
 * from the cache. Returns the first of the branch's prompts that goes on. */
static el_batch_item **end_prompts(packer *p, branch b, el_span *span)
{
    const size_t end = b.position + span->count;
    const el_prefix_match cached = (*b.first)->cached;
    float *rows = p->batch->hidden + p->rows * p->width;
    el_batch_item **next = b.first;
    size_t want = 0;
    span->type = (*b.first)->prompt->type;
    for (; next < b.end && length_of(*next) == end; next++)
        want = el_max(want, (*next)->prompt->want);
    for (; b.first < next; b.first++)
        (*b.first)->hidden = rows + (want - (*b.first)->prompt->want) * p->width;
    const size_t restored = cached.entry && want == end ? cached.count : 0;
    if (restored)
        memcpy(rows, cached.entry->rows, restored * p->width * sizeof *rows);
    span->want = want - restored;
    span->hidden = rows + restored * p->width;
    p->rows += want;
    return next;
}

static void add_children(packer *p, branch b);

static void add_span(packer *p, branch b)
{
    el_batch *batch = p->batch;
    assert(batch->span_count < EL_BATCH_SPANS);
    const size_t index = batch->span_count++;
    const size_t end = end_of_span(p, b, &batch->reserved[index]);
    el_span *span = &batch->spans[index];
    *span = (el_span){.tokens = batch->ids + p->ids,
                      .count = end - b.position,
                      .parent = b.parent,
                      .keep = batch->reserved[index] != NULL,
                      .grids = (*b.first)->plan->grids};
    for (size_t position = b.position; position < end; position++)
        batch->ids[p->ids++] = token_of(*b.first, position);
    batch->through[index] = *b.first;
    el_batch_item **unfinished = end_prompts(p, b, span);
    add_children(p, (branch){.first = unfinished, .end = b.end, .position = end, .parent = index});
}

static void add_children(packer *p, branch b)
{
    for (el_batch_item **next; b.first < b.end; b.first = next) {
        next = b.first + 1;
        while (next < b.end && go_together(p, *b.first, *next, b.position))
            next++;
        add_span(
            p, (branch){.first = b.first, .end = next, .position = b.position, .parent = b.parent});
    }
}

static void add_roots(packer *p, el_batch_item **first, el_batch_item **end)
{
    el_batch *batch = p->batch;
    for (el_batch_item **next; first < end; first = next) {
        const el_prefix_match cached = (*first)->cached;
        for (next = first; next < end && compare_roots(*first, *next) == 0;)
            next++;
        if (!cached.entry) {
            add_children(p, (branch){.first = first, .end = next, .parent = EL_NO_PARENT});
            continue;
        }
        const size_t index = batch->span_count++;
        batch->spans[index] = (el_span){.tokens = cached.entry->tokens,
                                        .count = cached.count,
                                        .parent = EL_NO_PARENT,
                                        .from = cached.entry->prefix,
                                        .grids = (*first)->plan->grids};
        batch->reserved[index] = NULL;
        add_children(
            p, (branch){.first = first, .end = next, .position = cached.count, .parent = index});
    }
}

bool el_batch_pack(el_batch *batch, el_prefix_cache *cache, const el_backend *backend, el_mask mask,
                   size_t width, el_error *err)
{
    packer p = {.batch = batch,
                .cache = cache,
                .backend = backend,
                .blocks = mask == EL_MASK_BLOCKS,
                .width = width};
    assert(batch->count > 0 && batch->span_count == 0);
    el_batch_item *sorted[EL_BATCH_PROMPTS];
    size_t wanted = 0;
    for (size_t i = 0; i < batch->count; i++)
        wanted += batch->items[i].prompt->want;
    batch->ids = el_new(length_of(batch->items) + batch->tokens, sizeof *batch->ids);
    batch->hidden = el_new(wanted * width, sizeof *batch->hidden);
    if (!batch->ids || !batch->hidden)
        return el_fail_memory(err);
    for (size_t i = 0; i < batch->count; i++) {
        el_batch_item *item = &batch->items[i];
        item->cached = starts_a_plan(batch, item)
                           ? el_prefix_cache_find(cache, backend, item->plan, p.blocks)
                           : item[-1].cached;
        size_t place = i;
        for (; place && compare(&p, item, sorted[place - 1]) < 0; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = item;
    }
    add_roots(&p, sorted, sorted + batch->count);
    return true;
}

void el_batch_commit(el_batch *batch, el_prefix_cache *cache)
{
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++)
        if (item->cached.entry && starts_a_plan(batch, item))
            item->cached.entry->users--;
    for (size_t i = 0; i < batch->span_count; i++) {
        el_prefix_entry *entry = batch->reserved[i];
        if (!entry)
            continue;
        const el_plan *plan = batch->through[i]->plan;
        memcpy(entry->rows, batch->through[i]->hidden,
               entry->count * plan->kept_width * sizeof(float));
        el_prefix_cache_commit(cache, entry, plan, batch->spans[i].kept);
    }
}

void el_batch_clear(el_batch *batch)
{
    free(batch->ids);
    free(batch->hidden);
    batch->ids = NULL;
    batch->hidden = NULL;
    batch->count = batch->tokens = batch->span_count = 0;
}
