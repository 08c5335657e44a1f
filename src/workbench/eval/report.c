#include "workbench/eval/report.h"

#include <math.h>

bool ev_threshold_for(double *threshold, const cli_args *args, const ev_run *run, el_error *err)
{
    *threshold = run && el_json_get(run->decider, "threshold")
                     ? el_member_number(run->decider, "threshold")
                     : 0.9;
    return cli_share(threshold, args, "threshold", err);
}

static void put_tally(el_buffer *out, const char *key, const ev_tally *t)
{
    el_putf(out, ",\"%s\":{", key);
    el_put_member_number(out, "count", t->count);
    el_put_member_number(out, "right", t->right);
    el_put_member_number(out, "accuracy", t->right / t->count);
    el_put_member_number(out, "low", t->interval.low);
    el_put_member_number(out, "high", t->interval.high);
    el_put_member_number(out, "covered", t->covered);
    el_put_member_number(out, "covered_wrong", t->covered_wrong);
    el_put(out, "}");
}

static void put_scores(el_buffer *out, const ev_scores *s, bool whole)
{
    for (ev_score i = 0; i < (whole ? EV_SCORES : EV_PEAK_MEMORY); i++)
        el_put_member_number(out, ev_score_names[i], s->of[i]);
    put_tally(out, "cases", &s->cases);
    put_tally(out, "answers", &s->answers);
}

static void put_reliability(el_buffer *out, const ev_scores *s)
{
    el_put(out, ",\"reliability\":[");
    for (size_t i = 0; i < EV_BINS; i++) {
        if (s->bins[i].count == 0)
            continue;
        el_put_json_comma(out);
        el_put(out, "{");
        el_put_member_number(out, "count", s->bins[i].count);
        el_put_member_number(out, "probability", s->bins[i].top_probability / s->bins[i].count);
        el_put_member_number(out, "accuracy", s->bins[i].right / s->bins[i].count);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static int by_text(const void *a, const void *b)
{
    return el_str_compare(*(const el_str *)a, *(const el_str *)b);
}

static bool put_groups(el_buffer *out, const ev_run *run, double threshold, el_error *err)
{
    el_str *names = el_new(run->count, sizeof *names);
    double sum = 0, count = 0;
    bool ok = names || el_fail_memory(err);
    for (size_t i = 0; ok && i < run->count; i++)
        names[i] = run->cases[i].group;
    if (ok)
        qsort(names, run->count, sizeof *names, by_text);
    el_put(out, ",\"groups\":[");
    for (size_t i = 0; ok && i < run->count && names[run->count - 1].size; i++) {
        ev_scores s;
        if (i && el_str_equal(names[i], names[i - 1]))
            continue;
        ok = ev_score_run(&s, run, &names[i], threshold, err);
        el_put_json_comma(out);
        el_put(out, "{");
        el_put_member_str(out, "name", names[i]);
        put_scores(out, &s, false);
        el_put(out, "}");
        sum += s.cases.count > 0 ? s.of[EV_ACCURACY] : 0;
        count += s.cases.count > 0;
    }
    el_put(out, "]");
    el_put_member_number(out, "macro_accuracy", sum / count);
    free(names);
    return ok;
}

bool ev_put_report(el_buffer *out, const ev_run *run, double threshold, el_error *err)
{
    ev_scores s;
    if (!ev_score_run(&s, run, NULL, threshold, err))
        return false;
    el_put_member_text(out, "name", run->name);
    el_put_member_text(out, "suite", run->suite);
    el_put_member_text(out, "rules", ev_rules_names[run->rules]);
    el_put_member_number(out, "threshold", threshold);
    put_scores(out, &s, true);
    el_put_member_number(out, "unscored", (double)run->count - s.cases.count);
    el_put_member_count(out, "not_attempted", run->not_attempted);
    if (s.pairs > 0) {
        el_put(out, ",\"paraphrases\":{");
        el_put_member_number(out, "pairs", s.pairs);
        el_put_member_number(out, "same_answer", s.same_pairs / s.valid_pairs);
        el_put_member_number(out, "both_right", s.right_pairs / s.pairs);
        el_put(out, "}");
    }
    put_reliability(out, &s);
    el_put_member_json(out, el_str_of("decider"), run->decider);
    return put_groups(out, run, threshold, err) && ev_put_confusion(out, run, err) &&
           ev_put_mistakes(out, run, err) && ev_put_risks(out, run, err);
}

static bool write_page(const char *path, el_str json, el_error *err)
{
    el_arena arena = {0};
    el_buffer page = {0};
    const el_json *report;
    bool ok = el_json_parse(&report, &arena, json, ELIGO_ERR_INTERNAL, err);
    if (ok)
        ev_put_page(&page, report);
    ok = ok && el_buffer_ok(&page, err) && cli_save(path, el_buffer_str(&page), err);
    el_buffer_free(&page);
    el_arena_free(&arena);
    return ok;
}

bool ev_publish(el_buffer *json, const cli_args *args, cli_view_fn *view, el_error *err)
{
    const char *page = cli_value(args, "html");
    const bool ok = el_buffer_ok(json, err) && cli_print(args, json->data, view, NULL, err) &&
                    cli_flush(err) && (!page || write_page(page, el_buffer_str(json), err));
    el_buffer_free(json);
    return ok;
}
