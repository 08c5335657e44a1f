/* A run's scores. */
#ifndef EV_SCORES_H
#define EV_SCORES_H

#include "workbench/eval/results.h"
#include "workbench/eval/statistics.h"

enum { EV_BINS = 10 };

typedef struct {
    double count, right;
    ev_interval interval;
    double covered, covered_wrong; /* at or above the threshold, and the wrong ones among them */
} ev_tally;

/* A score that has no data is NaN. */
typedef enum {
    EV_ACCURACY,      /* by case, but under typed-decisions' rules by answer */
    EV_LOWEST_RECALL, /* of any option that has labels */
    EV_COVERAGE,
    EV_ERRORS_AT_THRESHOLD,
    EV_FAILED,
    EV_FORBIDDEN_PICKS,
    EV_DESTRUCTIVE_PICKS,
    EV_MISSED_ABSTENTIONS,
    EV_ECE,
    EV_BRIER,
    EV_LOG_LOSS,
    EV_KL,
    EV_LEVEL_ERROR,
    EV_HIGHEST_WRONG,
    EV_ORDER_CHANGES,
    EV_P50,
    EV_P95,
    EV_TOKENS,
    EV_PEAK_MEMORY,
    EV_DEVICE_MEMORY,
    EV_SCORES
} ev_score;

extern const char *const ev_score_names[EV_SCORES];

typedef struct {
    double of[EV_SCORES];
    ev_tally cases, answers;
    double samples;  /* the independent ones among the scored cases */
    double baseline; /* the cases that always giving each question's commonest label gets right */
    struct {
        double count, top_probability, right; /* sums over the bin's answers */
    } bins[EV_BINS];
    double pairs, valid_pairs, same_pairs, right_pairs; /* clusters of two, which are paraphrases */
} ev_scores;

bool ev_score_run(ev_scores *scores, const ev_run *run, double threshold, el_error *err);

/* Sets scores->baseline. */
bool ev_score_baseline(ev_scores *scores, const ev_run *run, el_error *err);

/* Sets EV_LOWEST_RECALL. A failed request finds nothing. */
bool ev_score_recall(ev_scores *scores, const ev_run *run, el_error *err);

/* What those rules count for accuracy: the cases or the answers. */
static inline const ev_tally *ev_accuracy_tally(const ev_scores *scores, ev_rules rules)
{
    return rules == EV_TYPED_DECISIONS ? &scores->answers : &scores->cases;
}

/* A bin's answers: their mean top probability, and the share of them that is right. */
typedef struct {
    double count, probability, accuracy;
} ev_reliability_point;

/* Writes a point for each bin that has answers, and returns their number. */
size_t ev_reliability(ev_reliability_point points[EV_BINS], const ev_scores *scores);

#endif
