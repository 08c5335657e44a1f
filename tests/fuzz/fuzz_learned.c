/* Files of learned heads. Each gets a true checksum, so that the rest is read. One that opens gives
 * probabilities. */
#include "fuzz.h"
#include "kit/common/learned.h"
#include "kit/common/questions.h"
#include "protocol/questions.h"

static void require_probabilities(const el_learned *l, size_t question)
{
    const size_t count = el_question_at(l->questions, question).option_count;
    float *row = el_new(l->width, sizeof *row);
    double start[EL_MAX_OPTIONS], p[EL_MAX_OPTIONS];
    for (size_t k = 0; k < count; k++)
        start[k] = 1 / (double)count;
    const el_features features = {row, l->on_encoder ? NULL : row, l->on_encoder ? NULL : start};
    el_apply_head(p, &l->heads[question], count, l->width, features);
    for (size_t k = 0; k < count; k++)
        require(p[k] >= 0 && p[k] <= 1);
    free(row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t checksum = el_hash(EL_HASH_START, data, size);
    el_buffer file = {0};
    el_learned learned = {0};
    el_error err;
    el_put_str(&file, (el_str){(const char *)data, size});
    el_put_str(&file, (el_str){(const char *)&checksum, sizeof checksum});
    if (el_learned_parse(&learned, el_buffer_str(&file), &err))
        for (size_t i = 0; i < eligo_questions_count(learned.questions); i++)
            require_probabilities(&learned, i);
    else
        require_clear(&err);
    el_learned_free(&learned);
    el_buffer_free(&file);
    return 0;
}
