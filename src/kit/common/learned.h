/* Learned heads: linear maps from a frozen model's features to the options of some questions. */
#ifndef EL_LEARNED_H
#define EL_LEARNED_H

#include "base/buffer.h"
#include "protocol/description.h"

#define EL_LEARNED_ENDING ".learned"

/* What a head reads about one state. A sentence encoder gives only `state`. */
typedef struct {
    const float *state, *question; /* each of the base's width */
    const double *start;           /* the base's own probabilities */
} el_features;

/* From a result of eligo_run_features(), and for as long as that lasts. */
el_features el_features_of(const eligo_result *result, size_t question, size_t width);

/*     logits = bias + [state, question] . weights + reliance * log(start)
 *
 * An option that was not taught keeps its starting probability, and the others share the rest by
 * the softmax of their logits. */
typedef struct {
    float *weights;       /* [features, options] */
    float *bias, *taught; /* by option; the latter is 1 or 0 */
    float reliance;
} el_learned_head;

/* The logarithm of a starting probability, bounded so that a head can overrule it. */
double el_log_start(double probability);

/* Turns logits into probabilities in place. `start` is NULL if there is none. */
void el_finish_head(double *values, size_t count, const float *taught, const double *start);

void el_apply_head(double *probabilities, const el_learned_head *head, size_t option_count,
                   size_t width, el_features features);

/* The options that a base is opened with. */
enum { EL_BASE_OPTIONS = 7 };
const char *el_base_option(size_t index);

/* The content of a .learned file. Zeroed, it is empty. */
typedef struct {
    const char *base;                     /* a model's name, or its absolute path */
    const char *options[EL_BASE_OPTIONS]; /* NULL where it has its own */
    el_description made_for;              /* the base's identity */
    size_t width;
    bool on_encoder;
    eligo_questions *questions;
    el_learned_head *heads; /* by question */
    uint64_t *inputs;       /* el_hash_input() of each case that it learned from, sorted */
    size_t input_count;
    uint64_t checksum; /* of the file, once it is read */
    el_arena arena;
} el_learned;

static inline size_t el_feature_count(const el_learned *learned)
{
    return (learned->on_encoder ? 1 : 2) * learned->width;
}

/* Allocates zeroed heads, once the width, the kind of base and the questions are set. */
bool el_learned_allocate(el_learned *learned, el_error *err);

void el_learned_sort_inputs(el_learned *learned);
bool el_learned_has_input(const el_learned *learned, uint64_t input);
void el_learned_free(el_learned *learned);

/* ---- In learned_file.c ---- */

/* Appends the file's bytes. */
bool el_put_learned(el_buffer *out, const el_learned *learned, el_error *err);

/* `learned` is zeroed. Free it even after a failure. A damaged file is ELIGO_ERR_FORMAT. */
bool el_learned_parse(el_learned *learned, el_str file, el_error *err);
bool el_learned_read(el_learned *learned, const char *path, el_error *err);

#endif
