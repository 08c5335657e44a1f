#include "workbench/agree/agreement.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "kit/common/errors.h"
#include "protocol/identity.h"
#include "workbench/agree/student.h"
#include "workbench/learn/learn.h"
#include "workbench/outage.h"

bool ag_check_settings(const ag_settings *s, const char *input, const eligo_questions *questions,
                       el_error *err)
{
    const ag_promise p = s->promise;
    if (!(p.share >= 0.5 && p.share < 1 && p.confidence >= 0.5 && p.confidence < 1))
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "--agree and --agree-confidence take 50%% or more, and under 100%%, which no "
            "sample can show");
    if (!questions)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--agree needs the same questions for all rows; give them with --questions");
    if (strcmp(input, "-") == 0 ||
        (el_path_stat(input, NULL) == EL_PATH_FILE && !el_path_is_regular(input)))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--agree reads the input several times, so save it to a file first");
    return !s->keep || ln_check_output(s->keep, err);
}

bool ag_open(ag_agreement *a, const ag_settings *settings, el_error *err)
{
    a->settings = *settings;
    return ln_base_open(&a->base, *settings->student, err);
}

void ag_close(ag_agreement *a)
{
    free(a->probabilities);
    el_learned_free(&a->student);
    ag_notebook_close(&a->notebook);
    ln_base_close(&a->base);
}

/* ---- The conclusion, between runs ---- */

typedef struct {
    char text[17];
} hex;

static hex hex_of(uint64_t value)
{
    hex h;
    snprintf(h.text, sizeof h.text, "%016" PRIx64, value);
    return h;
}

static bool save_conclusion(ag_agreement *a, uint64_t binding, el_error *err)
{
    const ag_conclusion *c = &a->conclusion;
    el_buffer line = {0}, student = {0};
    bool ok = !c->helps || !a->notebook.path ||
              (el_put_learned(&student, &a->student, err) &&
               el_replace_text(a->notebook.student_path, el_buffer_str(&student), err));
    el_put(&line, "{");
    el_put_member_text(&line, "binding", hex_of(binding).text);
    if (ok && student.size)
        el_put_member_text(&line, "student",
                           hex_of(el_hash(EL_HASH_START, student.data, student.size - 8)).text);
    el_put_member_double(&line, "threshold", c->certificate.threshold);
    el_put_member_count(&line, "examples", c->examples);
    el_put_member_count(&line, "sample", c->certificate.sample);
    el_put_member_count(&line, "accepted", c->certificate.accepted);
    el_put_member_count(&line, "losses", c->certificate.losses);
    el_put_member_double(&line, "teacher_pace", a->teacher_pace);
    el_put(&line, "}");
    ok = ok && el_buffer_ok(&line, err);
    if (ok)
        ag_note_conclusion(&a->notebook, el_buffer_str(&line));
    el_buffer_free(&student);
    el_buffer_free(&line);
    return ok && ag_save_notes(&a->notebook, err);
}

static uint64_t count_in(const el_json *object, const char *key)
{
    uint64_t count;
    return el_json_unsigned(el_json_get(object, key), &count) ? count : 0;
}

/* False if there is none for this run, or its student is gone. */
static bool take_up_conclusion(ag_agreement *a, uint64_t binding)
{
    const el_json *given = a->notebook.conclusion;
    const char *checksum = el_member_text(given, "student");
    if (strcmp(el_member_text(given, "binding"), hex_of(binding).text) != 0)
        return false;
    if (*checksum && (!el_learned_read(&a->student, a->notebook.student_path, &(el_error){0}) ||
                      strcmp(checksum, hex_of(a->student.checksum).text) != 0)) {
        el_learned_free(&a->student);
        return false;
    }
    a->conclusion =
        (ag_conclusion){.helps = *checksum,
                        .examples = count_in(given, "examples"),
                        .certificate = {.threshold = el_member_number(given, "threshold"),
                                        .sample = count_in(given, "sample"),
                                        .accepted = count_in(given, "accepted"),
                                        .losses = count_in(given, "losses")}};
    a->teacher_pace = el_member_number(given, "teacher_pace");
    return true;
}

static bool teach(ag_agreement *a, ag_survey *survey, uint64_t binding, el_error *err)
{
    if (!ln_begin_learned(&a->student, &a->base, a->notebook.questions, err) ||
        !ag_teach(&a->conclusion, &a->student, survey, &a->base, a->settings.promise,
                  a->settings.seed, err))
        return false;
    a->teacher_pace = survey->asked_rows ? survey->asking_seconds / (double)survey->asked_rows : 0;
    return save_conclusion(a, binding, err);
}

bool ag_prepare(ag_agreement *a, ag_survey survey, const char *output, uint64_t binding,
                bool has_rows, el_error *err)
{
    const eligo_questions *questions = survey.mapping->question_set;
    survey.base = &a->base;
    survey.notebook = &a->notebook;
    a->probabilities = el_new(el_option_total(questions), sizeof *a->probabilities);
    if (!a->probabilities)
        return el_fail_memory(err);
    if (!ag_notebook_open(&a->notebook, output, questions, el_identity(survey.teacher_description),
                          err))
        return false;
    const bool is_concluded = take_up_conclusion(a, binding);
    if (!is_concluded && has_rows)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "%s or %s is gone or changed, so %s cannot be resumed with the same student; "
            "delete it to start again",
            a->notebook.path, a->notebook.student_path, output);
    if (!is_concluded && !teach(a, &survey, binding, err))
        return false;
    if (a->settings.keep && !a->conclusion.helps)
        wb_notice(survey.observer, "%s is not written, since there is no student",
                  a->settings.keep);
    return !a->settings.keep || !a->conclusion.helps || ln_save(a->settings.keep, &a->student, err);
}

/* ---- Answering ---- */

/* Leaves the answer empty unless the student is sure enough. */
static bool ask_student(const ag_agreement *a, bt_answer *answer, const el_features *features,
                        el_error *err)
{
    const eligo_questions *questions = a->notebook.questions;
    const ag_opinion opinion = ag_opinion_of(a->probabilities, &a->student, features);
    if (!(opinion.confidence > a->conclusion.certificate.threshold))
        return true;
    bool ok = bt_answer_begin(answer, questions, err);
    answer->answerer = BT_STUDENT;
    for (size_t i = 0; ok && i < answer->count; i++) {
        const el_question_ref q = el_question_at(questions, i);
        ok = bt_answer_set(answer, &q, a->probabilities + q.first_option, NULL, err);
    }
    return ok;
}

/* A row that the base cannot read is the teacher's. */
static bool take_result(const ag_agreement *a, bt_answer *answer, const eligo_result *result,
                        el_features *features, el_error *err)
{
    const eligo_error *error = eligo_result_error(result);
    if (error)
        return wb_outcome_of(eligo_error_status(error), &a->base.description) == WB_SETTLED ||
               el_fail_as(err, error);
    for (size_t i = 0; i < eligo_questions_count(a->notebook.questions); i++)
        features[i] = el_features_of(result, i, a->base.width);
    return ask_student(a, answer, features, err);
}

static bool answer_unread(const ag_agreement *a, eligo_request *const *requests,
                          bt_answer *const *answers, size_t count, el_error *err)
{
    eligo_result *results[BT_MAX_ROWS];
    el_features *features = el_new(eligo_questions_count(a->notebook.questions), sizeof *features);
    bool ok = features || el_fail_memory(err);
    eligo_run_features(a->base.model, requests, count, results);
    for (size_t i = 0; i < count; i++) {
        ok = ok && take_result(a, answers[i], results[i], features, err);
        eligo_result_free(results[i]);
    }
    free(features);
    return ok;
}

bool ag_answer(ag_agreement *a, bt_asked_row *rows, size_t *count, el_error *err)
{
    eligo_request *requests[BT_MAX_ROWS];
    bt_answer *answers[BT_MAX_ROWS];
    size_t unread = 0, left = 0;
    bool ok = true;
    for (const bt_asked_row *row = rows; ok && row < rows + *count; row++) {
        const ag_row *known = ag_find_row(&a->notebook, row->digest);
        if (known && known->answer.count) {
            ok = bt_answer_copy(row->answer, &known->answer, a->notebook.questions, err);
        } else if (a->conclusion.helps && known && known->features) {
            ok = ask_student(a, row->answer, known->features, err);
        } else if (a->conclusion.helps) {
            requests[unread] = row->request;
            answers[unread++] = row->answer;
        }
    }
    ok = ok && answer_unread(a, requests, answers, unread, err);
    for (size_t i = 0; i < *count; i++)
        if (!rows[i].answer->count)
            rows[left++] = rows[i];
    *count = left;
    return ok;
}
