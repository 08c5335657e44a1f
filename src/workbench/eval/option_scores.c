/* Precision, recall and F1, from a confusion matrix. */
#include <math.h>

#include "workbench/eval/details.h"
#include "workbench/table/names.h"

static void set_shares(ev_option_score *s)
{
    s->precision = (double)s->right / (double)s->given;
    s->recall = (double)s->right / (double)s->labelled;
    s->f1 = 2 * (double)s->right / (double)(s->given + s->labelled);
}

/* Of pairs that are equally common, the first stays. */
static void note_confusion(ev_matrix *m, ev_confusion pair)
{
    size_t place = m->confusion_count;
    for (; place && m->confusions[place - 1].count < pair.count; place--)
        if (place < EV_MAX_CONFUSIONS)
            m->confusions[place] = m->confusions[place - 1];
    if (place < EV_MAX_CONFUSIONS)
        m->confusions[place] = pair;
    m->confusion_count = el_min(m->confusion_count + 1, EV_MAX_CONFUSIONS);
}

void ev_score_options(ev_matrix *m, ev_option_score *scores)
{
    const size_t n = m->option_count;
    double sum = 0, count = 0;
    for (size_t answered = 0; answered < n; answered++) {
        ev_option_score *s = &scores[answered];
        s->right = m->counts[answered * n + answered];
        for (size_t expected = 0; expected < n; expected++) {
            const size_t cases = m->counts[expected * n + answered];
            s->given += cases;
            if (cases && expected != answered)
                note_confusion(m, (ev_confusion){expected, answered, cases});
        }
        set_shares(s);
        sum += isnan(s->f1) ? 0 : s->f1;
        count += !isnan(s->f1);
    }
    m->scores = scores;
    m->macro_f1 = sum / count;
}

void ev_add_tags(ev_report *report)
{
    ev_tags tags = {0};
    double sum = 0, count = 0;
    for (const ev_matrix *m = report->matrices; m < report->matrices + report->matrix_count; m++) {
        if (m->type != ELIGO_NOUL || m->option_count != 2)
            continue;
        const ev_option_score *yes = &m->scores[1];
        tags.count++;
        tags.together.labelled += yes->labelled;
        tags.together.given += yes->given;
        tags.together.right += yes->right;
        sum += isnan(yes->f1) ? 0 : yes->f1;
        count += !isnan(yes->f1);
    }
    set_shares(&tags.together);
    tags.macro_f1 = sum / count;
    if (tags.count > 1)
        report->tags = tags;
}

double ev_recall_of(const ev_report *report, el_str question, el_str option)
{
    ev_option_score sum = {0};
    for (const ev_matrix *m = report->matrices; m < report->matrices + report->matrix_count; m++) {
        for (size_t k = 0; tb_same_name(m->question, question) && k < m->option_count; k++) {
            if (!tb_same_name(m->options[k], option))
                continue;
            sum.labelled += m->scores[k].labelled;
            sum.right += m->scores[k].right;
        }
    }
    set_shares(&sum);
    return sum.recall;
}
