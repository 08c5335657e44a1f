/* The frozen model that heads are fitted on. */
#ifndef LN_BASE_H
#define LN_BASE_H

#include "base/pool.h"
#include "eligo_kit.h"
#include "kit/common/learned.h"
#include "kit/common/questions.h"

#define LN_DEFAULT_BASE "minilm"

/* An open decider, and what it was opened with, so that a file can open it again. */
typedef struct {
    const eligo_decider *decider;
    const char *name;
    const eligo_options *options;
} ln_base_settings;

/* Zeroed, it can be closed. */
typedef struct {
    ln_base_settings settings;
    eligo_model *model;
    el_description description;
    size_t width;
    bool is_encoder;
    el_pool *pool; /* for fitting, with as many threads as the model has */
    el_arena arena;
} ln_base;

/* Fails unless the decider is one local model. Close it even after a failure. */
bool ln_base_open(ln_base *base, ln_base_settings settings, el_error *err);
void ln_base_close(ln_base *base);

/* Begins the content of a file, with zeroed heads for these questions. It borrows from the base.
 * Free it even after a failure. */
bool ln_begin_learned(el_learned *learned, const ln_base *base, const eligo_questions *questions,
                      el_error *err);

/* The vectors of a question's options, for ln_lesson.descriptions. They last as long as the base.
 * *vectors is NULL unless that is a sentence encoder, and the options say something. */
bool ln_describe_options(const float *const **vectors, ln_base *base, const el_question_ref *q,
                         el_error *err);

/* Copies a result's features for each of its request's `count` questions. */
bool ln_copy_features(el_features *features, size_t count, const eligo_result *result,
                      const ln_base *base, el_arena *arena, el_error *err);

#endif
