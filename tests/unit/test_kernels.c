/* test_kernels ISA: compares an instruction set's kernels with plain C. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel_check.h"

enum { SKIPPED = 77 };

uint32_t draw(check *c, size_t below)
{
    c->state = c->state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((c->state >> 32) % below);
}

void draw_floats(check *c, float *out, size_t count, float size)
{
    for (size_t i = 0; i < count; i++)
        out[i] = ((float)draw(c, 1 << 24) * 0x1p-23f - 1) * size;
}

void *fresh(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

void about(check *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(c->subject, sizeof c->subject, format, args);
    va_end(args);
}

void expect(check *c, bool holds, const char *what)
{
    if (!holds)
        printf("FAILED %s: %s\n", c->subject, what);
    c->passed += holds;
    c->failed += !holds;
}

void expect_near(check *c, const float *got, const float *wanted, size_t count, float share)
{
    float largest = 0;
    size_t i = 0;
    char what[96] = "";
    for (size_t j = 0; j < count; j++)
        largest = fmaxf(largest, fabsf(wanted[j]));
    while (i < count && fabsf(got[i] - wanted[i]) <= share * largest)
        i++;
    if (i < count)
        snprintf(what, sizeof what, "value %zu is %.9g, not %.9g (the largest is %g)", i,
                 (double)got[i], (double)wanted[i], (double)largest);
    expect(c, i == count, what);
}

int main(int argc, char **argv)
{
    check c = {.state = 2026};
    el_isa isa = 0;
    while (argc == 2 && isa < EL_ISA_COUNT && strcmp(el_isa_name(isa), argv[1]) != 0)
        isa++;
    if (argc != 2 || isa == EL_ISA_COUNT)
        return EXIT_FAILURE;
    if (!el_isa_available(isa)) {
        printf("skipped: this CPU lacks %s\n", argv[1]);
        return SKIPPED;
    }
    el_kernels_init(&c.tested, isa);
    el_kernels_init(&c.plain, EL_ISA_SCALAR);
    check_matmul(&c);
    check_mixers(&c);
    printf("%s: %zu comparisons hold, %zu do not\n", argv[1], c.passed, c.failed);
    return c.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
