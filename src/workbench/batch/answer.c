#include "workbench/batch/answer.h"

enum { ALLOCATOR_OVERHEAD = 24 };

static void *allocate(bt_answer *a, size_t count, size_t size)
{
    a->bytes += count * size + ALLOCATOR_OVERHEAD;
    return el_new(count, size);
}

/* Does nothing if `text` is NULL. */
static bool keep_text(bt_answer *a, char **place, const char *text, el_error *err)
{
    if (!text)
        return true;
    free(*place);
    *place = el_copy(el_str_of(text));
    a->bytes += strlen(text) + 1 + ALLOCATOR_OVERHEAD;
    return *place || el_fail_memory(err);
}

bool bt_answer_begin(bt_answer *a, const eligo_questions *questions, el_error *err)
{
    *a = (bt_answer){.count = eligo_questions_count(questions)};
    a->probabilities = allocate(a, a->count, sizeof *a->probabilities);
    a->values = allocate(a, el_option_total(questions), sizeof *a->values);
    return (a->probabilities && a->values) || el_fail_memory(err);
}

bool bt_answer_take_outcome(bt_answer *a, const eligo_result *result, bool with_reply,
                            el_error *err)
{
    const eligo_error *error = eligo_result_error(result);
    if (error) {
        a->status = eligo_error_status(error);
        return keep_text(a, &a->fault, eligo_error_message(error), err);
    }
    if (with_reply && !eligo_result_json(result))
        return el_fail_memory(err);
    return keep_text(a, &a->reply, with_reply ? eligo_result_json(result) : NULL, err) &&
           bt_answer_set_fallback(a, eligo_result_fallback(result), err);
}

bool bt_answer_set(bt_answer *a, const el_question_ref *q, const double *probabilities,
                   const char *stage, el_error *err)
{
    double *p = a->values + q->first_option;
    memmove(p, probabilities, q->option_count * sizeof *p);
    a->probabilities[q->index] = p;
    if (!stage)
        return true;
    if (!a->stages)
        a->stages = allocate(a, a->count, sizeof *a->stages);
    return a->stages ? keep_text(a, &a->stages[q->index], stage, err) : el_fail_memory(err);
}

bool bt_answer_set_fallback(bt_answer *a, const char *fallback, el_error *err)
{
    return keep_text(a, &a->fallback, fallback, err);
}

bool bt_answer_take(bt_answer *a, const el_question_ref *q, const eligo_result *result,
                    size_t index, el_error *err)
{
    return bt_answer_set(a, q, eligo_result_probabilities(result, index, NULL),
                         eligo_result_stage(result, index), err);
}

bool bt_answer_copy(bt_answer *a, const bt_answer *from, const eligo_questions *questions,
                    el_error *err)
{
    bool ok = bt_answer_begin(a, questions, err) && bt_answer_set_fallback(a, from->fallback, err);
    for (size_t i = 0; ok && i < a->count; i++) {
        const el_question_ref q = el_question_at(questions, i);
        ok = bt_answer_set(a, &q, from->probabilities[i], from->stages ? from->stages[i] : NULL,
                           err);
    }
    return ok;
}

size_t bt_answer_count_unasked(const bt_answer *a)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        count += !a->probabilities[i];
    return count;
}

void bt_answer_free(bt_answer *a)
{
    for (size_t i = 0; a->stages && i < a->count; i++)
        free(a->stages[i]);
    free(a->stages);
    free(a->probabilities);
    free(a->values);
    free(a->reply);
    free(a->fallback);
    free(a->fault);
    *a = (bt_answer){0};
}
