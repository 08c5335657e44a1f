/* For the places in a view that have no mark for a figure without data. */
#ifndef CLI_UNKNOWN_H
#define CLI_UNKNOWN_H

#include <math.h>

static inline double cli_or_zero(double figure)
{
    return isnan(figure) ? 0 : figure;
}

#endif
