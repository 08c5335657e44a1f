/* The tokens that d1 answers with. */
#include <stdio.h>

#include "engine/families/d1.h"

enum { LETTERS = 26, DIGITS = 10 };

typedef struct {
    el_plan *plan;
    const el_tokenizer *tokenizer;
    el_error *err;
} labelling;

/* Adds a spelling to the label if it is a single token. `*count` is the number of its spellings. */
static bool add_spelling(const labelling *l, el_label *label, size_t *count, const char *spelling)
{
    el_tokens tokens = {0};
    const bool ok = el_tokenize(l->tokenizer, el_str_of(spelling), &tokens, l->err);
    if (ok && tokens.count == 1) {
        if (*count == 0)
            label->row = (size_t)*tokens.ids;
        else
            label->other_rows[label->other_count++] = (size_t)*tokens.ids;
        ++*count;
    }
    free(tokens.ids);
    return ok;
}

static bool add(const labelling *l, el_label label, size_t option)
{
    label.options = (el_range){option, 1};
    if (!el_plan_add_label(l->plan, label.row, label.options, l->err))
        return false;
    l->plan->labels[l->plan->label_count - 1] = label;
    return true;
}

static bool add_fixed(const labelling *l, const el_question *q, size_t k)
{
    static const char words[2][3][4] = {{"no", "No", "NO"}, {"yes", "Yes", "YES"}};
    const char digit[] = {(char)('0' + k), 0};
    const bool noul = q->type == ELIGO_NOUL;
    el_label label = {0};
    size_t count = 0;
    for (size_t i = 0; i < (noul ? EL_COUNT(*words) : 1); i++)
        if (!add_spelling(l, &label, &count, noul ? words[k][i] : digit))
            return false;
    return count ? add(l, label, q->first_option + k)
                 : el_fail(l->err, ELIGO_ERR_UNSUPPORTED, "the model has no token for \"%s\"",
                           noul ? *words[k] : digit);
}

/* ---- A choice ---- */

static bool keys_are_letters(const el_question *q)
{
    for (size_t k = 0; k < q->option_count; k++) {
        const el_str key = q->options[k].key;
        if (key.size != 1 || (*key.data | 32) < 'a' || (*key.data | 32) > 'z')
            return false;
    }
    return true;
}

static el_d1_code numbered(const char *prefix, int digits, size_t number)
{
    el_d1_code code;
    snprintf(code.text, sizeof code.text, "%.1s%0*u", prefix, digits, (unsigned)(uint8_t)number);
    return code;
}

/* A to Z, 00 to 99, a to z, #0 to #199, AA to ZZ, and then "". */
static el_d1_code spare_code(size_t i)
{
    if (i < LETTERS)
        return (el_d1_code){{(char)('A' + i)}};
    i -= LETTERS;
    if (i < 100)
        return numbered("", 2, i);
    i -= 100;
    if (i < LETTERS)
        return (el_d1_code){{(char)('a' + i)}};
    i -= LETTERS;
    if (i < 200)
        return numbered("#", 1, i);
    i -= 200;
    if (i < LETTERS * LETTERS)
        return (el_d1_code){{(char)('A' + i / LETTERS), (char)('A' + i % LETTERS)}};
    return (el_d1_code){""};
}

/* Gives option k the code, unless that is not one token or an earlier option has it. */
static bool try_code(const labelling *l, bool *taken, const el_question *q, const el_d1_code *codes,
                     size_t k)
{
    el_label label = {0};
    size_t count = 0;
    char spaced[1 + sizeof *codes];
    snprintf(spaced, sizeof spaced, " %s", codes[k].text);
    if (!add_spelling(l, &label, &count, codes[k].text))
        return false;
    *taken = count;
    for (size_t i = 0; i < k; i++)
        *taken &= strcmp(codes[i].text, codes[k].text) != 0;
    return !*taken ||
           (add_spelling(l, &label, &count, spaced) && add(l, label, q->first_option + k));
}

static bool add_codes(const labelling *l, el_d1_code *codes, const el_question *q)
{
    const bool use_keys = keys_are_letters(q);
    for (size_t k = 0, spares = 0; k < q->option_count; k++) {
        if (use_keys)
            codes[k] = (el_d1_code){{*q->options[k].key.data}};
        else if (q->option_count <= LETTERS)
            codes[k] = spare_code(k);
        else
            codes[k] = numbered("", 2, k);
        for (bool taken; true; codes[k] = spare_code(spares++)) {
            if (!*codes[k].text) {
                (void)el_fail_over(l->err, ELIGO_ERR_REQUEST, k,
                                   "the model has codes for %zu options, but got %zu", k,
                                   q->option_count);
                return el_blame(l->err, q, "criteria");
            }
            if (!try_code(l, &taken, q, codes, k))
                return false;
            if (taken)
                break;
        }
    }
    return true;
}

bool el_d1_add_labels(el_plan *plan, el_d1_code *codes, const el_model_spec *model,
                      const el_question *q, el_error *err)
{
    const labelling l = {plan, model->tokenizer, err};
    if (q->type == ELIGO_CHOICE)
        return add_codes(&l, codes, q);
    if (q->option_count > DIGITS) {
        (void)el_fail_over(err, ELIGO_ERR_REQUEST, DIGITS,
                           "a model of the d1 family takes at most %d levels, but got %zu", DIGITS,
                           q->option_count);
        return el_blame(err, q, "criteria");
    }
    for (size_t k = 0; k < q->option_count; k++)
        if (!add_fixed(&l, q, k))
            return false;
    return true;
}
