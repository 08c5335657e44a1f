/* Learning heads from labelled cases. */
#ifndef LN_LEARN_H
#define LN_LEARN_H

#include "workbench/eval/statistics.h"
#include "workbench/learn/base.h"
#include "workbench/learn/lesson.h"
#include "workbench/learn/syllabus.h"

/* How a head does on labels that it was not fitted to. A figure that does not apply is NaN. */
typedef struct {
    size_t labels, independent_labels;
    double commonest, before, after; /* accuracy: of one constant answer, the base and the head */
    ev_interval interval;            /* of the last */
    double level_error_before, level_error_after;
    ln_fit fit;
} ln_score;

/* Zeroed, it is empty. */
typedef struct {
    ln_base base;
    el_learned learned;
    ln_score *scores; /* by the questions of `learned` */
    size_t cases;     /* that it learned from */
    double seconds;
} ln_outcome;

/* Its notices and progress go to the suite's observer. Free the outcome even after a failure. */
bool ln_learn(ln_outcome *outcome, const ln_syllabus *syllabus, ln_base_settings base,
              uint64_t seed, el_error *err);
void ln_outcome_free(ln_outcome *outcome);

/* Fails now if ln_save() would refuse the path. */
bool ln_check_output(const char *path, el_error *err);
bool ln_save(const char *path, const el_learned *learned, el_error *err);

/* ---- In outcome.c ---- */

/* Fills in all of a score but the head's own figures. */
void ln_score_start(ln_score *score, const ln_lesson *lesson, eligo_question_type type);

/* Gives a notice of each reason not to trust a head. */
void ln_warn_about_head(const ln_score *score, const ln_lesson *lesson, const el_question_ref *q,
                        const wb_observer *observer);

/* Writes it as JSON. `path` is where it was saved. */
void ln_put_outcome(el_buffer *out, const ln_outcome *outcome, const char *path);

#endif
