/* Multinomial logistic regression, by L-BFGS. It minimises
 *
 *     the sum over rows of cross_entropy(target, softmax(x . weights + reliance * offset))
 *         + penalty / 2 * (|weights|^2 + (the offsets' size * (reliance - 1))^2)
 *
 * Every sum has a fixed order, so the result does not depend on the number of threads. */
#ifndef LN_REGRESSION_H
#define LN_REGRESSION_H

#include "base/memory.h"
#include "base/pool.h"

enum { LN_TILE_ROWS = 4, LN_TILE_COLUMNS = 8, LN_BLOCK_ROWS = 64, LN_NO_FOLD = 255 };

/* Rows that are held out together. `count` is a multiple of LN_TILE_ROWS, up to LN_BLOCK_ROWS. */
typedef struct {
    size_t first, count, fold;
} ln_block;

/* A row that only pads a block is zero throughout. */
typedef struct {
    const ln_block *blocks;
    size_t block_count, row_count;
    size_t width;                /* of x; a multiple of LN_TILE_ROWS */
    size_t option_count, stride; /* the latter is rounded up to LN_TILE_COLUMNS */
    const float *x;              /* [rows, width] */
    const float *targets;        /* [rows, stride]; a row's sum is its weight */
    const float *offsets;        /* [rows, stride], or NULL */
    double offset_size;          /* their root mean square */
    const float *taught;         /* by option: 0 leaves it out of the softmax */
    el_pool *pool;               /* which the caller has acquired */
} ln_problem;

/* The weights as [width, stride], and then the reliance in a form of its own. Zeros are a start. */
size_t ln_parameter_count(const ln_problem *problem);
double ln_reliance_of(const ln_problem *problem, const double *parameters);

/* Improves the parameters on all rows but those of the fold `held_out`, and then writes the logits
 * of that fold's rows to their places in `logits`, which is [rows, stride]. */
bool ln_regress(double *parameters, float *logits, const ln_problem *problem, double penalty,
                size_t held_out, el_error *err);

#endif
