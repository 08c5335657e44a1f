#include "app/report/about.h"

#include "app/report/charts.h"
#include "kit/common/questions.h"

enum { MAX_SETS = 20, MAX_OPEN_OPTIONS = 12 };

static void put_text(el_buffer *out, const char *before, const char *text, const char *after)
{
    if (!text || !*text)
        return;
    el_put(out, before);
    cli_put_escaped(out, el_str_of(text));
    el_put(out, after);
}

static void put_decider(el_buffer *out, const el_description *d)
{
    put_text(out, "", d->name, " (");
    put_text(out, "", d->family ? d->family : el_description_text(d, "kind"), "");
    put_text(out, ", ", d->precision, "");
    put_text(out, ", identity ", d->fingerprint, "");
    for (size_t i = 0; i < d->inner_count; i++) {
        el_put(out, i ? " and " : ", over ");
        put_decider(out, &d->inner[i]);
    }
    put_text(out, "", d->name ? ")" : "", "");
}

static void put_options(el_buffer *out, const el_question_ref *q)
{
    el_putf(out, "<details%s><summary>%zu options</summary><ul>",
            q->option_count <= MAX_OPEN_OPTIONS ? " open" : "", q->option_count);
    for (size_t k = 0; k < q->option_count; k++) {
        char *description = NULL;
        el_put(out, "<li>");
        cli_put_escaped(out, el_option_name(q, k));
        if (q->type != ELIGO_SCORE)
            eligo_questions_description(q->set, q->index, k, &description, NULL);
        put_text(out, ": ", description, "");
        eligo_string_free(description);
    }
    el_put(out, "</ul></details>");
}

static void put_questions(el_buffer *out, el_str json)
{
    eligo_questions *set;
    eligo_questions_parse(&set, json.data, json.size, NULL);
    for (size_t i = 0; i < eligo_questions_count(set); i++) {
        const el_question_ref q = el_question_at(set, i);
        char *instructions;
        eligo_questions_instructions(set, i, &instructions, NULL);
        put_text(out, "<dt>", q.id.data, "</dt>");
        el_put(out, "<dd>");
        put_text(out, "", instructions, "");
        put_options(out, &q);
        el_put(out, "</dd>\n");
        eligo_string_free(instructions);
    }
    eligo_questions_free(set);
}

void cli_put_provenance(el_buffer *out, const ev_report *report)
{
    const ev_run *run = report->run;
    size_t sets = 0;
    el_put(out, "<p>");
    put_text(out, "Run on ", run->date, " (UTC). ");
    el_put(out, "The decider is ");
    put_decider(out, &run->decider);
    el_put(out, ".</p>\n");
    for (size_t i = 0; i < run->count; i++)
        sets += run->cases[i].asked.size > 0;
    if (!sets) {
        el_put(out, "<p>These results do not record the questions' words.</p>\n");
        return;
    }
    el_putf(out, "<details%s><summary>The questions</summary><dl>\n", sets == 1 ? " open" : "");
    for (size_t i = 0, shown = 0; i < run->count && shown < MAX_SETS; i++) {
        if (!run->cases[i].asked.size)
            continue;
        put_questions(out, run->cases[i].asked);
        shown++;
    }
    el_put(out, "</dl>");
    if (sets > MAX_SETS)
        el_putf(out, "<p>The cases have %zu more sets, which the saved results hold.</p>",
                sets - MAX_SETS);
    el_put(out, "</details>\n");
}

void cli_put_glossary(el_buffer *out)
{
    static const char *const terms[][2] = {
        {"Accuracy", "The share of cases in which every labelled answer is right. A failed request "
                     "is wrong."},
        {"95% interval", "Where the figure is likely to lie on many more cases of the same kind, "
                         "if these were drawn at random."},
        {"Threshold", "A case is automated if each of its answers has at least this probability, "
                      "and otherwise goes to a person. A threshold that is picked from this page "
                      "looks better here than it will later; eligo calibrate certifies one."},
        {"Precision", "Of the cases that got an answer, the share where it is right."},
        {"Recall", "Of the cases that have a label, the share that got that answer."},
        {"F1", "The harmonic mean of precision and recall, which is high only if both are."},
        {"ECE", "How far an answer's probability is from how often such answers are right, on "
                "average. 0 is best."},
        {"Brier and log loss", "The error of the probabilities themselves. Lower is better, and a "
                               "confident mistake costs most."},
        {"KL from gold", "How far the probabilities are from those that the cases give."},
        {"Mean level error", "For a score, how many levels the answer is from its label."},
        {"p50 and p95",
         "The times within which half, and 95 in 100, of the requests were answered."}};
    el_put(out, "<h2>What the measures mean</h2>\n<dl>");
    for (size_t i = 0; i < EL_COUNT(terms); i++)
        el_putf(out, "<dt>%s</dt><dd>%s</dd>\n", terms[i][0], terms[i][1]);
    el_put(out, "</dl>\n");
}
