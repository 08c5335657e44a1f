/* What a decider has to beat: always giving each question's commonest label, without a look at the
 * state. Questions are told apart by their ids, and labels by their names. */
#include "base/buffer.h"
#include "base/map.h"
#include "workbench/eval/scores.h"

typedef struct {
    el_map counts;    /* by a question's id, NUL and a label */
    el_map commonest; /* by id: the index in `leaders` */
    struct leader {
        el_str label;
        size_t count;
    } * leaders;
    size_t capacity;
    el_buffer key;
} census;

/* False when out of memory. */
static bool count_label(census *c, el_str id, el_str label)
{
    const size_t known = c->commonest.count, index = el_map_add(&c->commonest, id, known);
    el_buffer_cut(&c->key, 0);
    el_put_str(&c->key, id);
    el_put_char(&c->key, '\0');
    el_put_str(&c->key, label);
    size_t *count = el_map_at(&c->counts, el_buffer_str(&c->key));
    if (index == SIZE_MAX || !count || c->key.failed ||
        !el_reserve(&c->leaders, &c->capacity, index + 1, sizeof *c->leaders))
        return false;
    *count = *count == SIZE_MAX ? 1 : *count + 1;
    if (index == known || *count > c->leaders[index].count)
        c->leaders[index] = (struct leader){.label = label, .count = *count};
    return true;
}

static bool count_labels(census *c, const ev_case *of)
{
    for (const ev_answer *a = of->answers; a < of->answers + of->count; a++)
        for (size_t i = 0; i < a->count; i++)
            if (ev_has_label(a, i, EV_EXPECTED) && !count_label(c, a->id, a->options[i]))
                return false;
    return true;
}

static bool expects_commonest(const census *c, const ev_answer *a)
{
    const size_t index = el_map_get(&c->commonest, a->id);
    for (size_t i = 0; c->leaders && i < a->count; i++)
        if (ev_has_label(a, i, EV_EXPECTED) && el_str_equal(a->options[i], c->leaders[index].label))
            return true;
    return false;
}

bool ev_score_baseline(ev_scores *scores, const ev_run *run, el_error *err)
{
    census c = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->count; i++)
        ok = count_labels(&c, &run->cases[i]);
    scores->baseline = 0;
    for (size_t i = 0; ok && i < run->count; i++) {
        const ev_case *of = &run->cases[i];
        bool right = of->count && ev_is_scored(of);
        for (const ev_answer *a = of->answers; a < of->answers + of->count; a++)
            right = right && (!ev_is_labelled(a) || expects_commonest(&c, a));
        scores->baseline += right;
    }
    free(c.leaders);
    el_buffer_free(&c.key);
    el_map_free(&c.commonest);
    el_map_free(&c.counts);
    return ok || el_fail_memory(err);
}
