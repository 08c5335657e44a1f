/* Teaching a student on samples of a table, and certifying where it may answer:
 *
 *   1. The teacher answers a random sample, and the student is fitted to that.
 *   2. The teacher answers the rows that the student is least sure of, and it is fitted again,
 *      until a round costs more calls than it saves.
 *   3. The student is frozen, and a fresh uniform sample gives its threshold. */
#ifndef AG_TEACHING_H
#define AG_TEACHING_H

#include "workbench/agree/certificate.h"
#include "workbench/agree/survey.h"

typedef struct {
    bool helps; /* if not, the teacher answers every row, and the rest is 0 */
    uint64_t examples;
    ag_certificate certificate;
} ag_conclusion;

/* `student` has allocated heads. If it cannot help, a notice says why. */
bool ag_teach(ag_conclusion *conclusion, el_learned *student, ag_survey *survey, ln_base *base,
              ag_promise promise, uint64_t seed, el_error *err);

#endif
