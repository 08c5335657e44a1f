/* For the tests that must build with no library. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

static el_error err;

static inline void check(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s is false; the last error was: %s\n", line, condition, err.message);
    exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)

#endif
