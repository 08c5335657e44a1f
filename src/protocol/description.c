#include "protocol/description.h"

#include <math.h>

double el_threshold_of(const el_description *d)
{
    return d->kind == EL_CALIBRATED ? d->threshold : NAN;
}

bool el_has_stages(const el_description *d)
{
    for (size_t i = 0; i < d->inner_count; i++)
        if (el_has_stages(&d->inner[i]))
            return true;
    return d->kind == EL_CASCADE;
}
