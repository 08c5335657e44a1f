/* Laya's and Julia's prompt, one for each question, whose pieces are tokenized one by one:
 *
 *     CLS instructions SEP  MASK option  MASK option ...  SEP state SEP
 *
 * The instructions and options are cut as the makers cut them, with a caveat. They would cut the
 * state too, and here that is a refusal. */
#include <stdlib.h>
#include <string.h>

#include "engine/families/laya.h"
#include "engine/text/prompt.h"

enum {
    MAX_OPTION_TOKENS = 1 + 48, /* both of these count the MASK token before an option */
    MIN_OPTION_TOKENS = 4,
    KEPT_FOR_INSTRUCTIONS = 16,
    MIN_INSTRUCTION_TOKENS = 8,
    MAX_JULIA_OPTIONS = 20
};

/* A question's tokens, and which of them the model reads. */
typedef struct {
    el_tokens tokens;
    el_range instructions, options[EL_MAX_OPTIONS];
    bool is_cut;
} pieces;

/* The makers put a space for the marker's spelling. */
static bool add_text(el_tokens *tokens, const el_model_spec *model, el_buffer *text, el_error *err)
{
    el_buffer mask = {0}, written = el_take_back(text, 0);
    el_put_token(&mask, model->tokenizer, ((const el_laya *)model->impl)->mask);
    for (size_t at = 0; mask.size && at < written.size;) {
        const bool found =
            mask.size <= written.size - at && memcmp(written.data + at, mask.data, mask.size) == 0;
        el_put_str(text, found ? el_str_of(" ") : (el_str){written.data + at, 1});
        at += found ? mask.size : 1;
    }
    text->failed |= mask.failed;
    el_buffer_free(&mask);
    el_buffer_free(&written);
    return el_prompt_flush(text, model->tokenizer, tokens, err);
}

static void put_laya_option(el_buffer *out, const el_question *q, size_t k)
{
    const el_option *option = &q->options[k];
    if (q->type == ELIGO_SCORE) {
        el_putf(out, "level %zu: ", k);
        el_put_content(out, option->description, EL_JSON_SPACED);
    } else if (q->type == ELIGO_NOUL) {
        el_put(out, k ? "true: " : "false: ");
        el_put_or(out, option->description, EL_JSON_SPACED,
                  el_str_of(k ? "yes, the statement holds" : "no, the statement does not hold"));
    } else {
        el_put_str(out, option->key);
        el_put_given(out, ": ", option->description, EL_JSON_SPACED);
    }
}

static bool tokenize_question(pieces *p, const el_model_spec *model, const el_question *q,
                              el_buffer *text, el_error *err)
{
    el_putf(text, "%s question: ", el_question_type_name(q->type));
    el_put_or(text, q->instructions, EL_JSON_SPACED, el_str_of(EL_NO_INSTRUCTIONS));
    bool ok = add_text(&p->tokens, model, text, err);
    p->instructions = (el_range){0, p->tokens.count};
    for (size_t k = 0; ok && k < q->option_count; k++) {
        const size_t first = p->tokens.count;
        el_put(text, " ");
        if (model->family == el_julia_family())
            el_put_or(text, q->options[k].description, EL_JSON_SPACED, q->options[k].key);
        else
            put_laya_option(text, q, k);
        ok = el_tokens_append(&p->tokens, &((const el_laya *)model->impl)->mask, 1, err) &&
             add_text(&p->tokens, model, text, err);
        p->options[k] = (el_range){first, p->tokens.count - first};
    }
    return ok;
}

static void cut(pieces *p, el_range *piece, size_t limit)
{
    p->is_cut |= piece->count > limit;
    piece->count = el_min(piece->count, limit);
}

/* Returns the tokens that they have left together. */
static size_t cut_options(pieces *p, size_t count, size_t limit)
{
    size_t total = 0;
    for (size_t k = 0; k < count; k++) {
        cut(p, &p->options[k], limit);
        total += p->options[k].count;
    }
    return total;
}

/* What the user adds to the context, the question may take too. */
static size_t question_budget(const el_model_spec *model)
{
    const size_t usual = model->usual_context ? model->usual_context : model->context;
    return ((const el_laya *)model->impl)->question_budget + model->context -
           el_min(usual, model->context);
}

static bool make_pieces(pieces *p, const el_model_spec *model, const el_question *q,
                        el_buffer *text, el_error *err)
{
    const size_t budget = question_budget(model), for_options = budget - KEPT_FOR_INSTRUCTIONS;
    p->tokens.context = model->context;
    if (!tokenize_question(p, model, q, text, err))
        return false;
    size_t total = cut_options(p, q->option_count, MAX_OPTION_TOKENS);
    if (total > for_options)
        total = cut_options(p, q->option_count,
                            el_max(MIN_OPTION_TOKENS, for_options / q->option_count));
    cut(p, &p->instructions, el_max(MIN_INSTRUCTION_TOKENS, budget - el_min(total, budget)));
    return true;
}

const char *el_laya_caveat(const el_model_spec *model, const el_question *q)
{
    pieces p = {0};
    el_buffer text = {0};
    const bool is_cut = make_pieces(&p, model, q, &text, &(el_error){0}) && p.is_cut;
    el_buffer_free(&text);
    free(p.tokens.ids);
    return is_cut
               ? "the model reads only the start of some instructions or options, as its makers' "
                 "code does; `eligo ask --show-prompt` shows how much. Shorten them, or raise "
                 "--context, which lets an option have up to 48 tokens"
               : NULL;
}

static bool check_options(const pieces *p, const el_model_spec *model, const el_question *q,
                          el_error *err)
{
    if (model->family == el_julia_family() && q->option_count > MAX_JULIA_OPTIONS) {
        (void)el_fail_over(err, ELIGO_ERR_REQUEST, MAX_JULIA_OPTIONS,
                           "Julia takes at most %d options, but got %zu", MAX_JULIA_OPTIONS,
                           q->option_count);
        return el_blame(err, q, "criteria");
    }
    for (const el_range *a = p->options; p->is_cut && a < p->options + q->option_count; a++) {
        for (const el_range *b = p->options; b < a; b++) {
            if (a->count != b->count || memcmp(p->tokens.ids + a->first, p->tokens.ids + b->first,
                                               a->count * sizeof *p->tokens.ids) != 0)
                continue;
            el_error_set(
                err, ELIGO_ERR_REQUEST,
                "the model has room for %zu tokens of each option, and so cannot tell \"%.*s\" "
                "from \"%.*s\"; make them start differently, give fewer, or raise --context",
                a->count - 1, EL_SHOW(q->options[b - p->options].key),
                EL_SHOW(q->options[a - p->options].key));
            return el_blame(err, q, "criteria");
        }
    }
    return true;
}

static bool check_length(const el_model_spec *model, const el_question *q, size_t length,
                         size_t state, el_error *err)
{
    if (length <= model->context)
        return true;
    const bool is_state = length - state < model->context;
    (void)el_fail_over(err, ELIGO_ERR_TOO_LONG, model->context,
                       "the prompt has %zu tokens, %zu of them for the state, but the model's "
                       "context is %zu; shorten the %s%s",
                       length, state, model->context, is_state ? "state" : "question",
                       length <= model->backbone.context
                           ? ", or raise --context beyond what the model was trained on"
                           : "");
    return is_state ? el_blame(err, NULL, "state") : el_blame(err, q, "");
}

static bool add_prompt(el_plan *plan, const el_model_spec *model, const el_question *q,
                       const pieces *p, const el_tokens *state, el_error *err)
{
    static const size_t types[] = {[ELIGO_CHOICE] = 0, [ELIGO_SCORE] = 1, [ELIGO_NOUL] = 2};
    const el_laya *laya = model->impl;
    el_tokens *out = &plan->suffixes;
    const size_t first = out->count;
    bool ok = el_tokens_append(out, &laya->cls, 1, err) &&
              el_tokens_append(out, p->tokens.ids, p->instructions.count, err) &&
              el_tokens_append(out, &laya->sep, 1, err);
    for (size_t k = 0; ok && k < q->option_count; k++) {
        plan->option_tokens[q->first_option + k] = (el_range){out->count - first, 1};
        ok = el_tokens_append(out, p->tokens.ids + p->options[k].first, p->options[k].count, err);
    }
    ok = ok && el_tokens_append(out, &laya->sep, 1, err) &&
         check_length(model, q, out->count - first + state->count + 1, state->count, err) &&
         el_tokens_append(out, state->ids, state->count, err) &&
         el_tokens_append(out, &laya->sep, 1, err) && el_plan_add_for_options(plan, q, first, err);
    if (ok)
        plan->prompts[plan->prompt_count - 1].type = types[q->type];
    return ok;
}

bool el_plan_laya(el_plan *plan, const el_model_spec *model, const el_request *request,
                  el_buffer *text, el_error *err)
{
    el_tokens state = {.context = model->context};
    el_put_content(text, request->state, EL_JSON_SPACED);
    bool ok = add_text(&state, model, text, err);
    for (size_t i = 0; ok && i < request->question_count; i++) {
        const el_question *q = &request->questions[i];
        pieces p = {0};
        ok = make_pieces(&p, model, q, text, err) && check_options(&p, model, q, err) &&
             add_prompt(plan, model, q, &p, &state, err);
        free(p.tokens.ids);
    }
    free(state.ids);
    return ok;
}
