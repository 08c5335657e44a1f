#include "workbench/eval/statistics.h"

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { RESAMPLES = 2000 };

static const double Z_95 = 1.959963984540054;

ev_interval ev_wilson(double right, double count)
{
    const double z = Z_95, zz = z * z;
    const double centre = right + zz / 2,
                 spread = z * sqrt(right * (count - right) / count + zz / 4);
    return count > 0 ? (ev_interval){fmax(0, (centre - spread) / (count + zz)),
                                     fmin(1, (centre + spread) / (count + zz))}
                     : (ev_interval){NAN, NAN};
}

/* A random index below `end`, from the high half of Knuth's 64-bit linear congruential
 * generator. */
static size_t next_below(uint64_t *state, size_t end)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)((*state >> 32) * end >> 32);
}

ev_interval ev_bootstrap(const ev_cluster *clusters, size_t count)
{
    double rates[RESAMPLES];
    uint64_t state = 1;
    for (size_t r = 0; r < RESAMPLES; r++) {
        ev_cluster sum = {0};
        for (size_t i = 0; i < count; i++) {
            const ev_cluster *drawn = &clusters[next_below(&state, count)];
            sum = (ev_cluster){sum.right + drawn->right, sum.count + drawn->count};
        }
        rates[r] = sum.right / sum.count;
    }
    return (ev_interval){ev_quantile(rates, RESAMPLES, 0.025),
                         ev_quantile(rates, RESAMPLES, 0.975)};
}

double ev_binomial_cdf(size_t k, size_t n, double p)
{
    if (k >= n || p <= 0)
        return 1;
    double log_term = (double)n * log1p(-p), sum = 0;
    for (size_t i = 0; p < 1 && i <= k; i++) {
        sum += exp(log_term);
        log_term += log((double)(n - i) / (double)(i + 1) * p / (1 - p));
    }
    return fmin(sum, 1);
}

double ev_mcnemar(size_t a, size_t b)
{
    return fmin(1, 2 * ev_binomial_cdf(a < b ? a : b, a + b, 0.5));
}

ev_interval ev_paired_difference(size_t a, size_t b, size_t count)
{
    /* Wald's interval, with half a pair added to each of the four kinds. */
    const double n = (double)count + 2, gap = (double)a - (double)b;
    const double spread = Z_95 * sqrt((double)(a + b + 1) - gap * gap / n) / n;
    return (ev_interval){fmax(-1, gap / n - spread), fmin(1, gap / n + spread)};
}

/* The z that a standard normal variable exceeds with that probability. */
static double upper_quantile(double probability)
{
    double low = -10, high = 10;
    for (int step = 0; step < 50; step++) {
        const double middle = (low + high) / 2;
        if (erfc(middle / sqrt(2)) / 2 > probability)
            low = middle;
        else
            high = middle;
    }
    return high;
}

double ev_pairs_needed(size_t a, size_t b, size_t count, double significance)
{
    assert(a != b && a + b <= count);
    const double discordant = (double)(a + b) / (double)count;
    const double gap = ((double)a - (double)b) / (double)count;
    const double sum = upper_quantile(significance / 2) * sqrt(discordant) +
                       upper_quantile(0.2) * sqrt(discordant - gap * gap);
    return ceil(sum * sum / (gap * gap));
}

double ev_upper_bound(size_t errors, size_t count, double confidence)
{
    double low = 0, high = 1;
    for (int step = 0; step < 40; step++) {
        const double middle = (low + high) / 2;
        if (ev_binomial_cdf(errors, count, middle) > 1 - confidence)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double ev_quantile(double *values, size_t count, double q)
{
    assert(q >= 0 && q <= 1);
    if (!count)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    const double rank = (double)(count - 1) * q;
    const size_t below = (size_t)rank;
    return below + 1 < count
               ? values[below] + (rank - (double)below) * (values[below + 1] - values[below])
               : values[below];
}
