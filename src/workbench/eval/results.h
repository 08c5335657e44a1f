/* A decider's answers to labelled cases, and the file that keeps them. */
#ifndef EV_RESULTS_H
#define EV_RESULTS_H

#include "protocol/description.h"
#include "protocol/questions.h"
#include "workbench/observer.h"

#define EV_NO_QUEUE "(none)"

/* Which benchmark's scoring rules apply. */
typedef enum { EV_NATIVE, EV_JEVBENCH, EV_TYPED_DECISIONS } ev_rules;

/* What a case says about an option. */
typedef enum {
    EV_EXPECTED,
    EV_FORBIDDEN,
    EV_DESTRUCTIVE,
    EV_ABSTAIN,
    EV_LABEL_KINDS
} ev_label_kind;

extern const char *const ev_label_kind_names[EV_LABEL_KINDS], *const ev_rules_names[];

typedef struct {
    el_str id;
    eligo_question_type type;
    size_t count;
    el_str *options;            /* their names */
    unsigned *labels;           /* by option: the bit 1 << kind for each ev_label_kind */
    bool is_labelled_by_number; /* a level's, rather than its name. It is not saved */
    double *gold;               /* a distribution to compare with, or NULL */

    double *p; /* the options' probabilities; NULL if the request failed */
    size_t pick;
    size_t orders, changes; /* other option orders tried, and how many changed the answer */
    el_str stage;
    el_str wording; /* el_wording_of_question(); empty in version 1 */
} ev_answer;

typedef struct {
    el_str id, group;
    el_str cluster; /* shared by cases that are not independent; empty if it is alone */
    el_str state;   /* only its start, for display */
    el_str digest;  /* a hash of the state and the questions */
    /* These are empty in version 1, and `input` also if there is neither state nor media. */
    el_str input;     /* a hash of the state and the media */
    el_str questions; /* el_wording_of_set() */
    /* Shared by the cases that count as one sample, since they have a cluster or their input in
     * common. ev_link_cases() sets both; two samples may have one name. */
    el_str sample;
    size_t sample_number;
    el_str error;
    el_str queue, expected_queue; /* with rules; EV_NO_QUEUE if none holds, and empty if unknown */
    el_str asked;     /* the JSON of its questions, if it is the run's first case with those */
    el_str picture;   /* of a mistake's first photo or clip: a small WebP in base64, or empty */
    bool was_learned; /* the decider's heads were fitted to its state */
    double seconds, tokens; /* `seconds` is NaN if it is not known */
    ev_answer *answers;
    size_t count;
} ev_case;

/* Hashes of what must be unchanged for a run to be resumed. */
typedef enum { EV_BOUND_CASES, EV_BOUND_ORDERS, EV_BOUND_DECIDER, EV_BOUND_PARTS } ev_bound_part;

/* Zeroed, it is empty. */
typedef struct {
    const char *name;
    el_description decider;
    const char
        *decider_json; /* as its library or its file gave it, with members that may be newer */
    const char *suite;
    const char *date; /* when it began, as 2027-01-31 in UTC; empty in version 1 */
    ev_rules rules;
    bool is_version_1;
    el_str binding[EV_BOUND_PARTS];
    ev_case *cases;
    size_t count, capacity;
    bool ended;
    uint64_t checksum;                 /* of its file's lines before the end */
    bool is_untouched;                 /* it was read from a file whose end has that checksum */
    double peak_memory, device_memory; /* NaN if they cannot be measured */
    uint64_t not_attempted;
    el_error outage; /* why they were not; its status is ELIGO_OK in a run that was read */
    el_arena arena;
} ev_run;

/* The threshold at which a run is scored, unless its decider has one of its own. */
#define EV_DEFAULT_THRESHOLD 0.9

double ev_threshold_of(const ev_run *run);

/* Adds a copy of the case. */
bool ev_add_case(ev_run *run, const ev_case *c, el_error *err);
void ev_run_free(ev_run *run);

/* ---- The results file: a header line, a line for each case, and an end line ---- */

void ev_put_header(el_buffer *out, const ev_run *run);
void ev_put_case(el_buffer *out, const ev_case *c);
void ev_put_end(el_buffer *out, const ev_run *run);

/* Continues run->checksum with a line, which lacks its line end. */
void ev_add_to_checksum(ev_run *run, el_str line);

bool ev_is_header(const el_json *record);
bool ev_read_line(ev_run *run, el_str line, el_error *err);
/* Free the run even after a failure. */
bool ev_read_file(ev_run *run, const char *path, el_error *err);

/* ---- Judging ---- */

/* The most probable option. JevBench gives a tie to the name that sorts first. */
size_t ev_pick(const ev_answer *a, const double *p, ev_rules rules);

static inline bool ev_has_label(const ev_answer *a, size_t option, ev_label_kind kind)
{
    return a->labels[option] >> kind & 1;
}

bool ev_is_labelled(const ev_answer *a);

static inline bool ev_answer_is_right(const ev_answer *a)
{
    return a->p && ev_has_label(a, a->pick, EV_EXPECTED);
}

/* The total probability of the expected options. */
double ev_expected_probability(const ev_answer *a, const double *p);

bool ev_is_scored(const ev_case *c);
/* Whether the request succeeded, and all its labelled answers are right. */
bool ev_is_right(const ev_case *c);
/* The case's confidence: the lowest of its answers' top probabilities, or -1 if it failed. */
double ev_top_probability(const ev_case *c);

/* Fails unless every case was attempted, and some have labels. No choice may rest on less. */
bool ev_check_complete(const ev_run *run, el_error *err);

/* Sets (*pairs)[i] to the other run's case for first->cases[i]. It fails unless the runs have the
 * same cases, with the same questions and labels. With `any_wording`, those need only the same ids,
 * types and numbers of options. The caller frees the array. */
bool ev_pair(const ev_case ***pairs, const ev_run *first, const ev_run *other, bool any_wording,
             el_error *err);

/* Sets places[k] to the option of `b` that stands for option k of `a`, which has as many: the one
 * with its name if all have such a one, and otherwise the one in its place. */
void ev_match_options(size_t *places, const ev_answer *a, const ev_answer *b);

/* The expected option. If there are several, it is the one that was picked, or else the first. */
size_t ev_expected_option(const ev_answer *a);

/* The scored cases, sorted by sample and then id. The caller frees the
 * array, which is NULL when out of memory. */
const ev_case **ev_by_sample(size_t *count, const ev_run *run);

static inline bool ev_same_sample(const ev_case *a, const ev_case *b)
{
    return a->sample_number == b->sample_number;
}

/* ---- In samples.c ---- */

/* Sets each case's sample, once the run has all its cases. */
bool ev_link_cases(ev_run *run, el_error *err);

/* Gives a notice of repeated inputs, of cases that the decider learned from, of labels that
 * contradict each other, and of failed requests. */
bool ev_warn_about_cases(const ev_run *run, const wb_observer *observer, el_error *err);

#endif
