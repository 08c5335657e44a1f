/* For the tests that must build with no library. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

static el_error err;

static inline _Noreturn void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s is false; the last error was: %s\n", line, condition, err.message);
    exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

#endif
