/* The threshold above which a student may answer for its teacher.
 *
 * A row is a loss if the student would answer it, and differ from the teacher. Lowering the
 * threshold only adds losses, so the exact binomial tests of one sample, from the strictest
 * threshold down to the first that fails, need no correction for their number. */
#ifndef AG_CERTIFICATE_H
#define AG_CERTIFICATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With this confidence, at least this share of the rows get the teacher's answers. */
typedef struct {
    double share, confidence; /* both strictly between 0 and 1 */
} ag_promise;

/* A row of a uniform sample, which the student had no part in drawing. */
typedef struct {
    double confidence; /* the student's, or below 0 if the teacher answers it in any case */
    bool differs;
} ag_point;

typedef struct {
    double threshold;                  /* the student answers where its confidence is above this */
    uint64_t sample, accepted, losses; /* its rows, those above, and those of them that differ */
} ag_certificate;

/* How many rows of the table to sample. More of them cost calls, and win a lower threshold. */
size_t ag_sample_size(ag_promise promise, uint64_t rows);

/* The share of a sample of that size that may be losses. */
double ag_loss_budget(ag_promise promise, size_t sample);

/* Sorts the points. */
ag_certificate ag_certify(ag_promise promise, ag_point *points, size_t count);

#endif
