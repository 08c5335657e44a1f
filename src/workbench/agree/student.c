#include "workbench/agree/student.h"

#include <math.h>

#include "protocol/reply.h"
#include "workbench/learn/lesson.h"

ag_opinion ag_opinion_of(double *probabilities, const el_learned *student,
                         const el_features *features)
{
    ag_opinion opinion = {.confidence = 1, .margin = 1};
    for (size_t i = 0; i < eligo_questions_count(student->questions); i++) {
        const el_question_ref q = el_question_at(student->questions, i);
        double *p = probabilities + q.first_option, next = 0;
        el_apply_head(p, &student->heads[i], q.option_count, student->width, features[i]);
        const size_t winner = el_winner(p, q.option_count);
        for (size_t k = 0; k < q.option_count; k++)
            next = k == winner ? next : fmax(next, p[k]);
        opinion.confidence *= p[winner];
        opinion.margin = fmin(opinion.margin, p[winner] - next);
    }
    return opinion;
}

/* The teacher's probabilities are the target, and its winner is what counts as right. */
static bool gather(ln_lesson *lesson, const ag_notebook *n, const el_question_ref *q,
                   el_arena *arena)
{
    ln_example *examples = el_arena_new(arena, n->count, sizeof *examples);
    for (size_t i = 0; examples && i < n->count; i++) {
        const ag_row *row = n->rows[i];
        if (!row->is_example)
            continue;
        const double *p = row->answer.probabilities[q->index];
        float *target = el_arena_new(arena, q->option_count, sizeof *target);
        bool *accepted = el_arena_new(arena, q->option_count, sizeof *accepted);
        if (!target || !accepted)
            return false;
        for (size_t k = 0; k < q->option_count; k++)
            target[k] = (float)p[k];
        accepted[el_winner(p, q->option_count)] = true;
        examples[lesson->count++] = (ln_example){
            .features = row->features[q->index],
            .target = target,
            .accepted = accepted,
            .is_picked = row->is_picked,
            .group = el_hash(EL_HASH_START, row->digest.bytes, sizeof row->digest.bytes)};
    }
    lesson->examples = examples;
    return examples != NULL;
}

static int by_group(const void *a, const void *b)
{
    const uint64_t x = ((const ln_example *)a)->group, y = ((const ln_example *)b)->group;
    return (x > y) - (x < y);
}

bool ag_fit_student(el_learned *student, const ag_notebook *n, const ln_base *base,
                    const float *const *const *descriptions, uint64_t seed,
                    const wb_observer *observer, el_error *err)
{
    uint64_t fits = 0;
    bool ok = true;
    wb_begin(observer, "fits");
    for (size_t i = 0; ok && i < eligo_questions_count(n->questions); i++) {
        const el_question_ref q = el_question_at(n->questions, i);
        ln_lesson lesson = {.option_count = q.option_count,
                            .width = base->width,
                            .descriptions = descriptions[i],
                            .seed = seed};
        el_arena arena = {0};
        ok = gather(&lesson, n, &q, &arena) || el_fail_memory(err);
        if (ok) /* a resumed run's notebook has them in another order */
            qsort((ln_example *)lesson.examples, lesson.count, sizeof(ln_example), by_group);
        ok = ok && ln_fit_head(&student->heads[i], &(ln_fit){0}, &lesson, base->pool, &fits,
                               observer, err);
        el_arena_free(&arena);
    }
    return ok;
}
