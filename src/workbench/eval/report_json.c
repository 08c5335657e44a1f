/* A report as JSON. */
#include "workbench/eval/report.h"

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

/* Writes the scores before `end`, and the tallies. */
static void put_scores(el_buffer *out, const ev_scores *s, ev_score end)
{
    for (ev_score i = 0; i < end; i++)
        el_put_member_number(out, ev_score_names[i], s->of[i]);
    put_tally(out, "cases", &s->cases);
    put_tally(out, "answers", &s->answers);
}

static void put_paraphrases(el_buffer *out, const ev_scores *s)
{
    el_put(out, ",\"paraphrases\":{");
    el_put_member_number(out, "pairs", s->pairs);
    el_put_member_number(out, "same_answer", s->same_pairs / s->valid_pairs);
    el_put_member_number(out, "both_right", s->right_pairs / s->pairs);
    el_put(out, "}");
}

static void put_reliability(el_buffer *out, const ev_scores *s)
{
    ev_reliability_point points[EV_BINS];
    const size_t count = ev_reliability(points, s);
    el_put(out, ",\"reliability\":[");
    for (size_t i = 0; i < count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_number(out, "count", points[i].count);
        el_put_member_number(out, "probability", points[i].probability);
        el_put_member_number(out, "accuracy", points[i].accuracy);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static void put_groups(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"groups\":[");
    for (size_t i = 0; i < report->group_count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "name", report->groups[i].name);
        put_scores(out, &report->groups[i].scores, EV_PEAK_MEMORY); /* memory is the whole run's */
        el_put(out, "}");
    }
    el_put(out, "]");
    el_put_member_number(out, "macro_accuracy", report->macro_accuracy);
}

static void put_option_score(el_buffer *out, const ev_option_score *s)
{
    el_put_member_count(out, "labelled", s->labelled);
    el_put_member_count(out, "given", s->given);
    el_put_member_number(out, "precision", s->precision);
    el_put_member_number(out, "recall", s->recall);
    el_put_member_number(out, "f1", s->f1);
}

static void put_option_scores(el_buffer *out, const ev_matrix *m)
{
    el_put(out, ",\"scores\":[");
    for (size_t k = 0; k < m->option_count; k++) {
        el_put(out, k ? ",{" : "{");
        put_option_score(out, &m->scores[k]);
        el_put(out, "}");
    }
    el_put(out, "],\"most_confused\":[");
    for (size_t i = 0; i < m->confusion_count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "expected", m->options[m->confusions[i].expected]);
        el_put_member_str(out, "answer", m->options[m->confusions[i].answered]);
        el_put_member_count(out, "count", m->confusions[i].count);
        el_put(out, "}");
    }
    el_put(out, "]");
    el_put_member_number(out, "macro_f1", m->macro_f1);
}

static void put_tags(el_buffer *out, const ev_tags *tags)
{
    el_put(out, ",\"tags\":{");
    el_put_member_count(out, "count", tags->count);
    put_option_score(out, &tags->together);
    el_put_member_number(out, "macro_f1", tags->macro_f1);
    el_put(out, "}");
}

static void put_operating_points(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"thresholds\":[");
    for (size_t i = 0; i < report->point_count; i++) {
        const ev_operating_point *point = &report->points[i];
        el_put(out, i ? ",{" : "{");
        el_put_member_number(out, "threshold", point->threshold);
        el_put_member_count(out, "covered", point->covered);
        el_put_member_count(out, "wrong", point->wrong);
        el_put_member_number(out, "error_bound", point->error_bound);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static void put_sentences(el_buffer *out, const char *key, const ev_report *report, size_t first,
                          size_t count)
{
    el_putf(out, ",\"%s\":[", key);
    for (size_t i = first; i < first + count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, report->sentences[i]);
    }
    el_put(out, "]");
}

static void put_matrix(el_buffer *out, const ev_matrix *matrix)
{
    const size_t n = matrix->option_count;
    el_put_member_str(out, "question", matrix->question);
    el_put(out, ",\"options\":[");
    for (size_t option = 0; option < n; option++) {
        el_put_json_comma(out);
        el_put_json_string(out, matrix->options[option]);
    }
    el_put(out, "],\"counts\":[");
    for (size_t row = 0; row < n; row++) {
        el_put(out, row ? ",[" : "[");
        for (size_t column = 0; column < n; column++)
            el_putf(out, "%s%zu", column ? "," : "", matrix->counts[row * n + column]);
        el_put(out, "]");
    }
    el_put(out, "]");
    put_option_scores(out, matrix);
}

static void put_matrices(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"confusion\":[");
    for (size_t i = 0; i < report->matrix_count; i++) {
        el_put(out, i ? ",{" : "{");
        put_matrix(out, &report->matrices[i]);
        el_put(out, "}");
    }
    el_put(out, "]");
    if (!report->queue_cases)
        return;
    el_put(out, ",\"queues\":{");
    el_put_member_count(out, "count", report->queue_cases);
    el_put_member_count(out, "right", report->right_queues);
    put_matrix(out, &report->queues);
    el_put(out, "}");
}

static void put_mistakes(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"mistakes\":[");
    for (size_t i = 0; i < report->mistake_count; i++) {
        const ev_mistake *m = &report->mistakes[i];
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "id", m->case_id);
        el_put_member_str(out, "group", m->group);
        el_put_member_str(out, "question", m->question);
        el_put_member_str(out, "answer", m->answer);
        el_put_member_number(out, "probability", m->probability);
        el_put_member_str(out, "expected", m->expected);
        el_put_member_flag(out, "forbidden", m->forbidden);
        el_put_member_flag(out, "destructive", m->destructive);
        el_put_member_str(out, "state", m->state);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static void put_failures(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"failures\":[");
    for (size_t i = 0; i < report->failure_count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_str(out, "id", report->failures[i].case_id);
        el_put_member_str(out, "error", report->failures[i].error);
        el_put(out, "}");
    }
    el_put(out, "]");
}

static void put_risk_curve(el_buffer *out, const ev_report *report)
{
    el_put(out, ",\"risk\":[");
    for (size_t i = 0; i < report->risk_count; i++) {
        const ev_risk_point *point = &report->risk_curve[i];
        el_put(out, i ? ",{" : "{");
        el_put_member_number(out, "threshold", point->threshold);
        el_put_member_number(out, "coverage", point->coverage);
        el_put_member_number(out, "risk", point->risk);
        el_put(out, "}");
    }
    el_put(out, "]");
}

void ev_put_report_members(el_buffer *out, const ev_report *report)
{
    const ev_run *run = report->run;
    el_put_member_text(out, "name", report->name);
    el_put_member_text(out, "suite", run->suite);
    el_put_member_text(out, "date", run->date);
    el_put_member_text(out, "rules", ev_rules_names[run->rules]);
    el_put_member_number(out, "threshold", report->threshold);
    put_scores(out, &report->scores, EV_SCORES);
    el_put_member_number(out, "unscored", (double)run->count - report->scores.cases.count);
    el_put_member_number(out, "independent_cases", report->scores.samples);
    el_put_member_number(out, "commonest_label_right", report->scores.baseline);
    el_put_member_count(out, "not_attempted", run->not_attempted);
    if (report->scores.pairs > 0)
        put_paraphrases(out, &report->scores);
    put_reliability(out, &report->scores);
    el_put_json_key(out, el_str_of("decider"));
    el_put(out, run->decider_json);
    put_groups(out, report);
    put_matrices(out, report);
    if (report->tags.count)
        put_tags(out, &report->tags);
    put_operating_points(out, report);
    put_sentences(out, "summary", report, 0, report->summary_count);
    put_sentences(out, "warnings", report, report->summary_count, report->warning_count);
    put_mistakes(out, report);
    put_failures(out, report);
    put_risk_curve(out, report);
}

void ev_put_report(el_buffer *out, const ev_report *report)
{
    el_put(out, "{");
    ev_put_report_members(out, report);
    el_put(out, "}");
}
