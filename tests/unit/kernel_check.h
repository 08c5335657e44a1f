/* What the tests of the kernels share. They need no library, so that they can be cross-compiled. */
#ifndef KERNEL_CHECK_H
#define KERNEL_CHECK_H

#include "engine/kernels/matrix.h"

typedef struct {
    el_kernels tested, plain;
    uint64_t state; /* of the random numbers */
    char subject[128];
    size_t passed, failed;
} check;

uint32_t draw(check *c, size_t below);
/* Evenly within +-size. */
void draw_floats(check *c, float *out, size_t count, float size);

/* Zeroed memory of exactly that size, so that a sanitizer sees a step past it. */
void *fresh(size_t count, size_t size);

/* Names what the next expectations are about. */
void about(check *c, const char *format, ...) __attribute__((format(printf, 2, 3)));
void expect(check *c, bool holds, const char *what);
/* No difference is above `share` of the largest wanted value, and none is NaN. */
void expect_near(check *c, const float *got, const float *wanted, size_t count, float share);

void check_matmul(check *c);
void check_mixers(check *c);

#endif
