#include "workbench/agree/certificate.h"

#include <math.h>
#include <stdlib.h>

#include "workbench/eval/fitting.h"
#include "workbench/eval/statistics.h"

enum { MAX_SAMPLE = 20000 };

/* The test gives away about 1.6 * sqrt(rate / n) of the rate, and each loss that is given away
 * sends about 0.25 / rate more rows to the teacher. This n makes the sum of both costs least. */
size_t ag_sample_size(ag_promise promise, uint64_t rows)
{
    const double rate = 1 - promise.share;
    const double cheapest = pow(0.2 * (double)rows / sqrt(rate), 2.0 / 3);
    const size_t without_a_loss = ev_cases_needed(0, rate, promise.confidence);
    if (!without_a_loss || without_a_loss > MAX_SAMPLE)
        return SIZE_MAX / 4;
    return el_min(el_max((size_t)cheapest, 2 * without_a_loss), MAX_SAMPLE);
}

/* The fewest losses at which the test fails. */
static size_t failing_losses(ag_promise promise, size_t sample)
{
    size_t low = 0, high = sample;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (ev_binomial_cdf(middle, sample, 1 - promise.share) <= 1 - promise.confidence)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double ag_loss_budget(ag_promise promise, size_t sample)
{
    return (double)(el_max(failing_losses(promise, sample), 1) - 1) / (double)sample;
}

static int most_confident_first(const void *a, const void *b)
{
    const double x = ((const ag_point *)a)->confidence, y = ((const ag_point *)b)->confidence;
    return (x < y) - (x > y);
}

ag_certificate ag_certify(ag_promise promise, ag_point *points, size_t count)
{
    const size_t failing = failing_losses(promise, count);
    ag_certificate c = {.threshold = failing ? 0 : 1, .sample = count};
    qsort(points, count, sizeof *points, most_confident_first);
    for (size_t i = 0, losses = 0; i < count && points[i].confidence > 0 && losses < failing; i++) {
        losses += points[i].differs;
        if (losses == failing)
            c.threshold = points[i].confidence;
    }
    for (size_t i = 0; i < count && points[i].confidence > c.threshold; i++) {
        c.accepted++;
        c.losses += points[i].differs;
    }
    return c;
}
