/* The option that a decider finds least often. Questions are told apart by their ids, and options
 * by their names. */
#include <math.h>

#include "base/map.h"
#include "workbench/eval/scores.h"

typedef struct {
    el_map places; /* by a question's id, NUL and an option */
    ev_cluster *options;
    size_t capacity;
    el_buffer key;
} census;

/* False when out of memory. */
static bool count_answer(census *c, const ev_answer *a)
{
    const size_t known = c->places.count;
    el_buffer_cut(&c->key, 0);
    el_put_str(&c->key, a->id);
    el_put_char(&c->key, '\0');
    el_put_str(&c->key, a->options[ev_expected_option(a)]);
    if (c->key.failed || !el_reserve(&c->options, &c->capacity, known + 1, sizeof *c->options))
        return false;
    c->options[known] = (ev_cluster){0};
    const size_t place = el_map_add(&c->places, el_buffer_str(&c->key), known);
    if (place == SIZE_MAX)
        return false;
    c->options[place].count++;
    c->options[place].right += ev_answer_is_right(a);
    return true;
}

bool ev_score_recall(ev_scores *scores, const ev_run *run, el_error *err)
{
    census c = {0};
    double lowest = NAN;
    bool ok = true;
    for (size_t i = 0; ok && i < run->count; i++)
        for (size_t q = 0; ok && q < run->cases[i].count; q++)
            ok = !ev_is_labelled(&run->cases[i].answers[q]) ||
                 count_answer(&c, &run->cases[i].answers[q]);
    for (size_t i = 0; ok && c.options && i < c.places.count; i++)
        lowest = fmin(lowest, c.options[i].right / c.options[i].count);
    scores->of[EV_LOWEST_RECALL] = lowest;
    free(c.options);
    el_buffer_free(&c.key);
    el_map_free(&c.places);
    return ok || el_fail_memory(err);
}
