#include "workbench/batch/answer_cache.h"

/* Entries are allocated among a chunk's short-lived rows, so an eighth is left for the holes. */
enum { BUCKETS = 1 << 16, ROOM = BT_CACHE_BYTES - BT_CACHE_BYTES / 8 - BUCKETS * sizeof(void *) };

typedef struct bt_cache_entry {
    bt_digest digest;
    bt_answer answer;
    struct bt_cache_entry *next; /* in its bucket */
    struct bt_cache_entry *older, *newer;
} entry;

static size_t size_with_entry(const bt_answer *answer)
{
    return sizeof(entry) + 2 * sizeof(void *) + answer->bytes;
}

/* The link to the digest's entry, or else the end of its bucket. */
static entry **link_to(const bt_answer_cache *c, const bt_digest *digest)
{
    entry **link = &c->buckets[digest->bytes[0] << 8 | digest->bytes[1]];
    while (*link && !bt_same_digest(&(*link)->digest, digest))
        link = &(*link)->next;
    return link;
}

static void take_out_of_order(bt_answer_cache *c, const entry *e)
{
    if (e == c->oldest)
        c->oldest = e->newer;
    else
        e->older->newer = e->newer;
    if (e == c->newest)
        c->newest = e->older;
    else
        e->newer->older = e->older;
}

static void make_newest(bt_answer_cache *c, entry *e)
{
    e->older = c->newest;
    e->newer = NULL;
    if (c->newest)
        c->newest->newer = e;
    else
        c->oldest = e;
    c->newest = e;
}

static void drop_oldest(bt_answer_cache *c)
{
    entry *e = c->oldest;
    take_out_of_order(c, e);
    *link_to(c, &e->digest) = e->next;
    c->bytes -= size_with_entry(&e->answer);
    bt_answer_free(&e->answer);
    free(e);
}

const bt_answer *bt_answer_cache_find(bt_answer_cache *c, const bt_digest *digest)
{
    entry *e = c->buckets ? *link_to(c, digest) : NULL;
    if (!e)
        return NULL;
    take_out_of_order(c, e);
    make_newest(c, e);
    return &e->answer;
}

void bt_answer_cache_add(bt_answer_cache *c, const bt_digest *digest, bt_answer *answer)
{
    const size_t size = size_with_entry(answer);
    if (!c->buckets)
        c->buckets = el_new(BUCKETS, sizeof(entry *));
    if (!c->buckets || size > ROOM || *link_to(c, digest))
        return;
    while (c->bytes + size > ROOM)
        drop_oldest(c);
    entry *e = el_new(1, sizeof *e);
    if (!e)
        return;
    *e = (entry){.digest = *digest, .answer = *answer};
    *answer = (bt_answer){0};
    *link_to(c, digest) = e;
    make_newest(c, e);
    c->bytes += size;
}

void bt_answer_cache_free(bt_answer_cache *c)
{
    while (c->oldest)
        drop_oldest(c);
    free(c->buckets);
    *c = (bt_answer_cache){0};
}
