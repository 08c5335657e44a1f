/* How good a version is. Every figure rests on the random sample alone. */
#ifndef PJ_QUALITY_H
#define PJ_QUALITY_H

#include "workbench/eval/results.h"
#include "workbench/project/rows.h"

/* The version's answers to the sample, without the rows that it learned from. With `is_raw`, they
 * are not calibrated. `run` is zeroed; free it even after a failure. */
bool pj_run_of(ev_run *run, pj_database *database, const pj_version *version, bool is_raw,
               el_error *err);

/* Writes as JSON its report, each case's confidence and whether it is right, and how many more
 * random labels are needed. */
bool pj_put_quality(el_buffer *out, pj_database *database, const pj_version *version,
                    el_error *err);

/* Writes as JSON the labelled rows whose answers differ between two versions, and both versions'
 * scores on the sample. */
bool pj_put_changes(el_buffer *out, pj_database *database, const pj_version *from,
                    const pj_version *to, el_error *err);

/* Adds a version with a certified threshold. It fails as ev_calibrate() does. */
bool pj_certify(int64_t *id, pj_database *database, const pj_version *version, double max_error,
                el_error *err);

#endif
