/* Which cases are independent of each other. Those of one cluster are not, and nor are those with
 * the same input: a message that occurs 150 times is one piece of evidence. */
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "workbench/eval/results.h"

/* Writes a key that is equal for cases with the same input, or nothing if that cannot be known.
 * Without state or media, the questions are the input. Version 1 has no hash of the media, but a
 * decider's probabilities differ where those do. */
static void put_input_key(el_buffer *key, const ev_case *c, const ev_run *run)
{
    el_buffer_cut(key, 0);
    el_put_str(key, c->input.size ? c->input : c->digest);
    for (size_t i = 0; run->is_version_1 && c->digest.size && i < c->count; i++) {
        const ev_answer *a = &c->answers[i];
        el_put_str(key, a->p ? (el_str){(const char *)a->p, a->count * sizeof *a->p} : c->id);
    }
}

/* ---- Linking, by union-find over sample_number ---- */

static size_t root_of(ev_case *cases, size_t index)
{
    while (cases[index].sample_number != index) {
        cases[index].sample_number = cases[cases[index].sample_number].sample_number;
        index = cases[index].sample_number;
    }
    return index;
}

/* Joins the case with the first that had the key. A sample gets the first of its names, so that the
 * cases' order does not matter. False when out of memory. */
static bool join(ev_case *cases, size_t index, el_map *firsts, el_str key)
{
    const size_t first = key.size ? el_map_add(firsts, key, index) : index;
    if (first == SIZE_MAX)
        return false;
    const size_t a = root_of(cases, first), b = root_of(cases, index);
    if (el_str_compare(cases[a].sample, cases[b].sample) <= 0)
        cases[b].sample_number = a;
    else
        cases[a].sample_number = b;
    return true;
}

bool ev_link_cases(ev_run *run, el_error *err)
{
    el_map clusters = {0}, inputs = {0};
    el_buffer key = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->count; i++) {
        ev_case *c = &run->cases[i];
        c->sample = c->cluster.size ? c->cluster : c->id;
        c->sample_number = i;
        put_input_key(&key, c, run);
        ok = !key.failed && join(run->cases, i, &clusters, c->cluster) &&
             join(run->cases, i, &inputs, el_buffer_str(&key));
    }
    for (size_t i = 0; ok && i < run->count; i++) {
        const size_t root = root_of(run->cases, i);
        run->cases[i].sample_number = root;
        run->cases[i].sample = run->cases[root].sample;
    }
    el_buffer_free(&key);
    el_map_free(&inputs);
    el_map_free(&clusters);
    return ok || el_fail_memory(err);
}

/* ---- Notices ---- */

typedef struct {
    size_t count;
    const ev_case *first, *second; /* an example */
} finding;

static void note(finding *f, const ev_case *first, const ev_case *second)
{
    if (!f->count)
        *f = (finding){.first = first, .second = second};
    f->count++;
}

static bool contradict(const ev_answer *a, const ev_answer *b)
{
    for (size_t i = 0; i < el_min(a->count, b->count); i++)
        if (ev_has_label(a, i, EV_EXPECTED) && ev_has_label(b, i, EV_EXPECTED))
            return false;
    return true;
}

/* Compares each label with the first that the same question about the same input got. `key` is the
 * case's input key. False when out of memory. */
static bool check_labels(finding *f, el_map *firsts, el_buffer *key, const ev_run *run,
                         size_t index)
{
    const ev_case *c = &run->cases[index];
    const size_t size = key->size;
    for (size_t q = 0; q < c->count; q++) {
        if (!ev_is_labelled(&c->answers[q]))
            continue;
        el_buffer_cut(key, size);
        el_putf(key, " %s %zu", c->digest.data, q);
        const size_t first = el_map_add(firsts, el_buffer_str(key), index);
        if (first == SIZE_MAX || key->failed)
            return false;
        if (contradict(&run->cases[first].answers[q], &c->answers[q])) {
            note(f, &run->cases[first], c);
            break;
        }
    }
    return true;
}

static bool find_repeats(finding *repeats, finding *contradictions, const ev_run *run)
{
    el_map inputs = {0}, labels = {0};
    el_buffer key = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->count; i++) {
        put_input_key(&key, &run->cases[i], run);
        if (!key.size)
            continue;
        const size_t first = el_map_add(&inputs, el_buffer_str(&key), i);
        ok = first != SIZE_MAX && check_labels(contradictions, &labels, &key, run, i);
        if (ok && first != i)
            note(repeats, &run->cases[first], &run->cases[i]);
    }
    ok = ok && !key.failed;
    el_buffer_free(&key);
    el_map_free(&labels);
    el_map_free(&inputs);
    return ok;
}

bool ev_warn_about_cases(const ev_run *run, const wb_observer *observer, el_error *err)
{
    finding repeats = {0}, contradictions = {0}, failures = {0};
    if (!find_repeats(&repeats, &contradictions, run))
        return el_fail_memory(err);
    if (repeats.count)
        wb_notice(observer,
                  "%zu of %zu cases repeat an earlier one's state, as \"%.*s\" does \"%.*s\"; "
                  "intervals, tests and thresholds count each state once",
                  repeats.count, run->count, EL_SHOW(repeats.second->id),
                  EL_SHOW(repeats.first->id));
    if (contradictions.count)
        wb_notice(observer,
                  "%zu of %zu cases have another label than an identical case, as \"%.*s\" and "
                  "\"%.*s\" do; no decider can get both right",
                  contradictions.count, run->count, EL_SHOW(contradictions.first->id),
                  EL_SHOW(contradictions.second->id));
    size_t learned = 0;
    for (size_t i = 0; i < run->count; i++) {
        learned += run->cases[i].was_learned;
        if (run->cases[i].error.size)
            note(&failures, &run->cases[i], NULL);
    }
    if (learned)
        wb_notice(observer,
                  "%s learned from %zu of these %zu cases, so its scores on them are too good, and "
                  "no calibration uses them; test it on other cases",
                  run->name, learned, run->count);
    if (failures.count)
        wb_notice(observer, "%zu of %zu cases got no answer from %s, such as \"%.*s\": %s",
                  failures.count, run->count, run->name, EL_SHOW(failures.first->id),
                  failures.first->error.data);
    return true;
}
