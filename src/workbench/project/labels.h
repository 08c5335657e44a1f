/* What people say of a project's rows, and which of those are its random sample.
 *
 * Every row has a fixed place in a random order. The sample is the rows from the start of that
 * order up to the first without a label, so it is unbiased whatever else was labelled, and why. */
#ifndef PJ_LABELS_H
#define PJ_LABELS_H

#include "kit/common/questions.h"
#include "workbench/project/version.h"

typedef struct {
    int64_t row;
    const el_json *answers; /* from questions' ids to options' names; NULL to remove the label */
    const char *queue;      /* or NULL. With neither that nor an answer, the row is skipped */
    int64_t revision;       /* of the label that it replaces, or 0 */
} pj_label;

/* Sets *revision to the new one. Once it returns, the label is on the disk. *is_stale is set, and
 * it fails, if the row's label is no longer the one that it replaces. */
bool pj_set_label(int64_t *revision, bool *is_stale, pj_database *database,
                  const pj_version *version, const pj_label *label, el_error *err);

/* The option that stored answers give a question, or SIZE_MAX. */
size_t pj_labelled_option(const el_json *answers, const el_question_ref *q);

#endif
