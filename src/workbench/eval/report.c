#include "workbench/eval/report.h"

#include "workbench/eval/details.h"

/* A run may be named after its file, and a path can hold any bytes. NULL when out of memory. */
static const char *copy_as_utf8(el_arena *arena, const char *name)
{
    el_buffer text = {0};
    for (el_str rest = el_str_of(name); rest.size;) {
        uint32_t code;
        const size_t length = el_utf8_decode(rest.data, rest.size, &code);
        el_put_code_point(&text, length ? code : 0xFFFD);
        rest.data += el_max(length, 1);
        rest.size -= el_max(length, 1);
    }
    const char *copy = text.failed ? NULL : el_arena_copy(arena, el_buffer_str(&text));
    el_buffer_free(&text);
    return copy;
}

/* ---- Groups ---- */

/* Within a group the run's order is kept, so that sums do not depend on qsort(). */
static int by_group(const void *a, const void *b)
{
    const ev_case *x = *(const ev_case *const *)a, *y = *(const ev_case *const *)b;
    const int order = el_str_compare(x->group, y->group);
    return order ? order : (x > y) - (x < y);
}

/* Shallow copies of the cases, sorted by group. The caller frees the array, which is NULL when out
 * of memory. */
static ev_case *copy_by_group(const ev_run *run)
{
    const ev_case **order = el_new(run->count, sizeof(ev_case *));
    if (!order)
        return NULL;
    for (size_t i = 0; i < run->count; i++)
        order[i] = &run->cases[i];
    qsort(order, run->count, sizeof(ev_case *), by_group);
    ev_case *cases = el_new(run->count, sizeof *cases);
    for (size_t i = 0; cases && i < run->count; i++)
        cases[i] = *order[i];
    free(order);
    return cases;
}

/* Scores each group as a run of its own. `sorted` has the cases of one group side by side. */
static bool score_groups(ev_report *report, ev_case *sorted, el_error *err)
{
    const size_t count = report->run->count;
    size_t groups = 1;
    for (size_t i = 1; i < count; i++)
        groups += !el_str_equal(sorted[i].group, sorted[i - 1].group);
    report->groups = el_arena_new(&report->arena, groups, sizeof *report->groups);
    if (!report->groups)
        return el_fail_memory(err);

    for (size_t start = 0, end = 1; start < count; end++) {
        if (end < count && el_str_equal(sorted[end].group, sorted[start].group))
            continue;
        ev_group *group = &report->groups[report->group_count++];
        ev_run part = *report->run;
        part.cases = sorted + start;
        part.count = end - start;
        group->name = sorted[start].group;
        if (!ev_score_run(&group->scores, &part, report->threshold, err))
            return false;
        start = end;
    }
    return true;
}

static bool add_groups(ev_report *report, el_error *err)
{
    bool any = false;
    for (size_t i = 0; i < report->run->count; i++)
        any |= report->run->cases[i].group.size > 0;
    if (!any)
        return true;
    ev_case *sorted = copy_by_group(report->run);
    if (!sorted)
        return el_fail_memory(err);
    const bool ok = score_groups(report, sorted, err);
    free(sorted);
    return ok;
}

static double macro_accuracy(const ev_report *report)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < report->group_count; i++) {
        const ev_scores *scores = &report->groups[i].scores;
        if (scores->cases.count > 0) {
            sum += scores->of[EV_ACCURACY];
            count++;
        }
    }
    return sum / count;
}

static int against_name(const void *name, const void *group)
{
    return el_str_compare(*(const el_str *)name, ((const ev_group *)group)->name);
}

const ev_scores *ev_scores_of_group(const ev_report *report, el_str name)
{
    if (!report->group_count) /* then all cases are in the group without a name */
        return name.size ? NULL : &report->scores;
    const ev_group *group =
        bsearch(&name, report->groups, report->group_count, sizeof *group, against_name);
    return group ? &group->scores : NULL;
}

/* ---- The whole ---- */

bool ev_report_make(ev_report *report, const ev_run *run, double threshold, el_error *err)
{
    *report = (ev_report){.run = run, .threshold = threshold};
    report->name = copy_as_utf8(&report->arena, run->name);
    if (!report->name)
        return el_fail_memory(err);
    if (!ev_score_run(&report->scores, run, threshold, err) || !add_groups(report, err))
        return false;
    report->macro_accuracy = macro_accuracy(report);
    if (!ev_add_matrices(report, err))
        return false;
    ev_add_tags(report);
    return ev_add_mistakes(report, err) && ev_add_failures(report, err) &&
           ev_add_risk_curve(report, err) && ev_add_operating_points(report, err) &&
           ev_add_queues(report, err) && ev_add_sentences(report, err);
}

void ev_report_free(ev_report *report)
{
    el_arena_free(&report->arena);
}
