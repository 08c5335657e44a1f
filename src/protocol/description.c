#include "protocol/description.h"

#include <math.h>

double el_threshold_of(const el_description *d)
{
    return d->kind == EL_CALIBRATED ? d->threshold : NAN;
}

bool el_is_or_has(const el_description *d, el_decider_kind kind)
{
    for (size_t i = 0; i < d->inner_count; i++)
        if (el_is_or_has(&d->inner[i], kind))
            return true;
    return d->kind == kind;
}
