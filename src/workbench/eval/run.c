/* A run in memory. */
#include <math.h>

#include "workbench/eval/results.h"

double ev_threshold_of(const ev_run *run)
{
    const double own = el_threshold_of(&run->decider);
    return isnan(own) ? EV_DEFAULT_THRESHOLD : own;
}

/* A failed allocation is sticky, so a case needs only one check. */
typedef struct {
    el_arena *arena;
    bool failed;
} copier;

static el_str copy_text(copier *c, el_str text)
{
    const char *copy = el_arena_copy(c->arena, text.size ? text : el_str_of(""));
    c->failed |= !copy;
    return (el_str){copy, text.size};
}

static void *copy_array(copier *c, const void *array, size_t count, size_t size)
{
    void *copy = array ? el_arena_new(c->arena, count, size) : NULL;
    c->failed |= array && !copy;
    return copy ? memcpy(copy, array, count * size) : NULL;
}

static void detach_answer(copier *c, ev_answer *a)
{
    a->id = copy_text(c, a->id);
    a->stage = copy_text(c, a->stage);
    a->wording = copy_text(c, a->wording);
    a->labels = copy_array(c, a->labels, a->count, sizeof *a->labels);
    a->gold = copy_array(c, a->gold, a->count, sizeof *a->gold);
    a->p = copy_array(c, a->p, a->count, sizeof *a->p);
    a->options = copy_array(c, a->options, a->count, sizeof *a->options);
    for (size_t i = 0; a->options && i < a->count; i++)
        a->options[i] = copy_text(c, a->options[i]);
}

bool ev_add_case(ev_run *run, const ev_case *given, el_error *err)
{
    copier c = {.arena = &run->arena};
    ev_case copy = *given;
    el_str *texts[] = {&copy.id,     &copy.group,   &copy.cluster,   &copy.state,
                       &copy.digest, &copy.input,   &copy.questions, &copy.error,
                       &copy.asked,  &copy.picture, &copy.queue,     &copy.expected_queue};
    for (size_t i = 0; i < EL_COUNT(texts); i++)
        *texts[i] = copy_text(&c, *texts[i]);
    /* A log's refused request has no answers, and still gets an array to loop over. */
    copy.answers = copy_array(&c, copy.count ? copy.answers : &(ev_answer){0}, copy.count,
                              sizeof *copy.answers);
    for (size_t i = 0; copy.answers && i < copy.count; i++)
        detach_answer(&c, &copy.answers[i]);
    if (c.failed || !el_reserve(&run->cases, &run->capacity, run->count + 1, sizeof copy))
        return el_fail_memory(err);
    run->cases[run->count++] = copy;
    return true;
}

void ev_run_free(ev_run *run)
{
    free(run->cases);
    el_arena_free(&run->arena);
}
