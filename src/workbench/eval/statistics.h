/* The statistics behind the reports. A result that has no data is NaN. */
#ifndef EV_STATISTICS_H
#define EV_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double low, high;
} ev_interval;

/* Wilson's 95% interval for a proportion. */
ev_interval ev_wilson(double right, double count);

/* Cases that are not independent of one another. */
typedef struct {
    double right, count;
} ev_cluster;

/* The 95% percentile interval for accuracy, from a bootstrap that resamples whole clusters. Its
 * seed is fixed. */
ev_interval ev_bootstrap(const ev_cluster *clusters, size_t count);

/* P[X <= k] for X ~ Binomial(n, p). */
double ev_binomial_cdf(size_t k, size_t n, double p);

/* The p-value of McNemar's exact two-sided test, where `a` cases favour one side and `b` the
 * other. */
double ev_mcnemar(size_t a, size_t b);

/* Agresti and Min's 95% interval for (a - b) / count, where of `count` pairs `a` favour one side
 * and `b` the other. */
ev_interval ev_paired_difference(size_t a, size_t b, size_t count);

/* About how many pairs McNemar's test needs to find that difference four times in five, by Connor's
 * formula. `a` and `b` differ. */
double ev_pairs_needed(size_t a, size_t b, size_t count, double significance);

/* The Clopper-Pearson one-sided upper confidence bound on an error rate. */
double ev_upper_bound(size_t errors, size_t count, double confidence);

/* Sorts the values, and interpolates at rank (count - 1) * q. */
double ev_quantile(double *values, size_t count, double q);

#endif
