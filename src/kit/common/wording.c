#include "kit/common/wording.h"

#include <inttypes.h>
#include <stdio.h>

#include "kit/common/errors.h"
#include "protocol/questions.h"

static uint64_t hash_text(uint64_t hash, el_str text)
{
    return el_hash(el_hash(hash, text.data, text.size), "\xFF", 1); /* which UTF-8 never has */
}

static el_wording spell(uint64_t hash)
{
    el_wording wording;
    snprintf(wording.text, sizeof wording.text, "%016" PRIx64, hash);
    return wording;
}

/* Continues *hash with the question's id, type and instructions. */
static bool hash_without_options(uint64_t *hash, const el_question_ref *q, el_error *err)
{
    eligo_error *error = NULL;
    char *instructions;
    if (!el_check(eligo_questions_instructions(q->set, q->index, &instructions, &error), &error,
                  err))
        return false;
    *hash = hash_text(hash_text(*hash, q->id), el_str_of(el_question_type_name(q->type)));
    *hash = hash_text(*hash, el_str_of(instructions));
    eligo_string_free(instructions);
    return true;
}

static bool hash_option(uint64_t *hash, const el_question_ref *q, size_t option, el_error *err)
{
    eligo_error *error = NULL;
    char *description;
    if (!el_check(eligo_questions_description(q->set, q->index, option, &description, &error),
                  &error, err))
        return false;
    *hash = hash_text(hash_text(*hash, el_option_key(q, option)), el_str_of(description));
    eligo_string_free(description);
    return true;
}

bool el_wording_of_question(el_wording *wording, const el_question_ref *q, el_error *err)
{
    uint64_t common = EL_HASH_START, sum = 0;
    bool ok = hash_without_options(&common, q, err);
    /* A level's key is its position, so a sum forgets the order of a choice alone. */
    for (size_t i = 0; ok && i < q->option_count; i++) {
        uint64_t hash = common;
        ok = hash_option(&hash, q, i, err);
        sum += (hash ^ hash >> 29) * UINT64_C(0x9E3779B97F4A7C15);
    }
    *wording = spell(sum);
    return ok;
}

bool el_wording_of_set(el_wording *wording, const eligo_questions *set, el_error *err)
{
    uint64_t hash = EL_HASH_START;
    bool ok = true;
    for (size_t i = 0; ok && i < eligo_questions_count(set); i++) {
        const el_question_ref q = el_question_at(set, i);
        ok = hash_without_options(&hash, &q, err);
        for (size_t k = 0; ok && k < q.option_count; k++)
            ok = hash_option(&hash, &q, k, err);
        hash = el_hash(hash, "\xFE", 1);
    }
    *wording = spell(hash);
    return ok;
}
