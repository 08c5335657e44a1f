/* Kev: no chat template, values flattened to lines, and a head by which the last token points at
 * the end of an option. */
#include <math.h>

#include "engine/families/letters.h"

static void load_head(el_model_spec *model, el_loader *loader)
{
    /* The first half of its rows make a query, and the second a key. */
    const size_t rows = el_round_up(el_rows_of(loader, "cls.output"), 2);
    *(el_dense *)model->impl =
        el_load_dense(loader, "cls.output", rows, model->backbone.width, true);
}

static void put_flat(el_buffer *out, const el_json *value, int depth);

static void put_item(el_buffer *out, const el_json *item, int depth)
{
    el_putf(out, "%*s- ", 2 * depth, "");
    const size_t from = out->size;
    put_flat(out, item, depth + 1);
    el_buffer flat = el_take_back(out, from);
    const el_str text = el_buffer_str(&flat);
    const size_t blanks = strspn(text.data, " \t\n\r\v\f");
    el_put_str(out, (el_str){text.data + blanks, text.size - blanks});
    el_buffer_free(&flat);
}

static void put_members(el_buffer *out, const el_json *object, int depth)
{
    const el_json **keys = el_json_members(object, EL_JSON_COMPACT);
    out->failed |= !keys;
    for (size_t i = 0; keys && keys[i]; i++) {
        const el_json *value = keys[i] + 1;
        el_putf(out, "%s%*s", i ? "\n" : "", 2 * depth, "");
        el_put_str(out, el_json_str(keys[i]));
        el_put(out, value->type == EL_JSON_ARRAY || value->type == EL_JSON_OBJECT ? ":\n" : ": ");
        put_flat(out, value, depth + 1);
    }
    free(keys);
}

static void put_flat(el_buffer *out, const el_json *value, int depth)
{
    for (size_t i = 0; i < el_json_size(value, EL_JSON_ARRAY); i++) {
        el_put(out, i ? "\n" : "");
        put_item(out, &value->items[i], depth);
    }
    if (el_json_is(value, EL_JSON_OBJECT))
        put_members(out, value, depth);
    else if (el_json_is(value, EL_JSON_TRUE) || el_json_is(value, EL_JSON_FALSE))
        el_put(out, value->type == EL_JSON_TRUE ? "True" : "False");
    else if (!el_json_is_nothing(value) && value->type != EL_JSON_ARRAY)
        el_put_content(out, value, EL_JSON_COMPACT);
}

/* Writes a name if there is one, and a flattened value. The model has learnt to see "<|name|>" with
 * broken bars. */
static void put_text(el_buffer *out, const el_str *name, const el_json *value)
{
    static const char word[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    const size_t from = out->size;
    if (name) {
        el_put_str(out, *name);
        el_put(out, ": ");
    }
    const size_t start = out->size;
    put_flat(out, value, 0);
    if (name && out->size == start)
        el_buffer_cut(out, start - strlen(": "));
    el_buffer written = el_take_back(out, from);
    for (size_t i = 0; i < written.size; i++) {
        const char *at = written.data + i;
        const size_t size = strncmp(at, "<|", 2) == 0 ? strspn(at + 2, word) : 0;
        if (!size || strncmp(at + 2 + size, "|>", 2) != 0) {
            el_put_char(out, *at);
            continue;
        }
        el_putf(out, "<\xC2\xA6%.*s\xC2\xA6>", (int)size, at + 2);
        i += size + 3;
    }
    el_buffer_free(&written);
}

static bool add_prompt(el_plan *plan, const el_model_spec *model, const el_question *q,
                       el_buffer *text, el_error *err)
{
    const size_t first = plan->suffixes.count;
    el_put(text, EL_CONTROL("<|fim_middle|>"));
    put_text(text, NULL, q->instructions);
    for (size_t k = 0; k < q->option_count; k++) {
        const el_str name = q->type == ELIGO_NOUL ? el_str_of(k ? "yes" : "no") : q->options[k].key;
        el_put(text, EL_CONTROL("<|box_start|>"));
        put_text(text, q->type == ELIGO_SCORE ? NULL : &name, q->options[k].description);
        el_put(text, EL_CONTROL("<|box_end|>"));
        if (!el_prompt_flush(text, model->tokenizer, &plan->suffixes, err))
            return false;
        el_plan_end_option(plan, q, k, first);
    }
    el_put(text, EL_CONTROL("<|fim_suffix|>"));
    return el_prompt_flush(text, model->tokenizer, &plan->suffixes, err) &&
           el_plan_add_for_options(plan, q, first, err);
}

static bool plan_prompts(el_plan *plan, const el_model_spec *model, const el_request *request,
                         el_buffer *text, el_error *err)
{
    el_put(text, EL_CONTROL("<|fim_prefix|>"));
    put_text(text, NULL, request->state);
    bool ok = el_end_shared_prefix(plan, model, text, err);
    for (size_t i = 0; ok && i < request->question_count; i++)
        ok = add_prompt(plan, model, &request->questions[i], text, err);
    return ok;
}

static bool read_out(const el_readout_context *r, el_error *err)
{
    const el_dense *head = r->model->impl;
    const el_question *q = r->prompt->question;
    const size_t count = q->option_count, half = head->matrix.rows / 2;
    double logits[EL_MAX_OPTIONS];
    el_head_run run = el_head_run_begin(r->compute);
    const float *y = el_apply(&run, head, NULL, el_option_ends(&run, r), count + 1);
    for (size_t k = 0; !run.failed && k < count; k++)
        logits[k] = el_dot(y + 2 * count * half, y + (2 * k + 1) * half, half) / sqrt((double)half);
    el_arena_free(&run.arena);
    return run.failed ? el_fail_memory(err) : el_answer(r, q, logits, err);
}

const el_family *el_kev_family(void)
{
    static const el_family family = {.name = "kev",
                                     .impl_size = sizeof(el_dense),
                                     .types = {"kev"},
                                     .wording = {"<|fim_prefix|>", "<|fim_middle|>",
                                                 "<|box_start|>", "<|box_end|>", "<|fim_suffix|>"},
                                     .load_head = load_head,
                                     .plan = plan_prompts,
                                     .read_out = read_out};
    return &family;
}
