/* The joint head's tensors. */
#include <math.h>
#include <stdio.h>

#include "engine/families/joint_head.h"

/* Picks the folder's name for a tensor or llama.cpp's. */
#define NAME(folder, gguf) (renamed ? (gguf) : (folder))

static el_head_attention load_attention(el_loader *l, bool renamed, const char *norm,
                                        const char *base_name, size_t width)
{
    el_head_attention a = {el_load_norm(l, norm, width)};
    el_dense *const parts[] = {&a.query, &a.key, &a.value};
    char name[48];
    for (size_t i = 0; i < EL_COUNT(parts); i++) {
        snprintf(name, sizeof name, "%s%s", base_name,
                 NAME(".in_proj", ((const char *[]){"_q", "_k", "_v"})[i]));
        *parts[i] =
            renamed ? el_load_dense(l, name, width, width, true) : el_load_third(l, name, i, width);
    }
    snprintf(name, sizeof name, "%s%s", base_name, NAME(".out_proj", "_o"));
    a.out = el_load_dense(l, name, width, width, true);
    return a;
}

static void load_layer(el_joint_head *h, el_loader *l, bool renamed, size_t index)
{
    const bool routing = index < h->routing_count;
    const size_t width = h->width;
    el_head_layer *layer = &h->layers[index];
    snprintf(l->prefix, sizeof l->prefix, "%s.%zu.",
             NAME(routing ? "clef.evidence_layers" : "clef.layers", "dec.blk"),
             renamed || routing ? index : index - h->routing_count);
    if (routing)
        layer->memory_norm = el_load_norm(l, NAME("memory_norm", "cross_attn_norm_kv"), width);
    else
        layer->self = load_attention(l, renamed, NAME("norm1", "attn_norm"),
                                     NAME("self_attn", "attn"), width);
    layer->cross =
        load_attention(l, renamed, NAME(routing ? "query_norm" : "norm2", "cross_attn_norm"),
                       NAME(routing ? "attention" : "multihead_attn", "cross_attn"), width);
    const char *up = NAME(routing ? "feedforward.0" : "linear1", "ffn_up");
    const size_t inner = el_rows_of(l, up);
    layer->ffn_norm =
        el_load_norm(l, NAME(routing ? "feedforward_norm" : "norm3", "ffn_norm"), width);
    layer->up = el_load_dense(l, up, inner, width, true);
    layer->down = el_load_dense(l, NAME(routing ? "feedforward.3" : "linear2", "ffn_down"), width,
                                inner, true);
}

/* A folder has the raw parameters; llama.cpp stores them after the exp() or sigmoid. */
static void load_scales(el_joint_head *h, el_loader *l, bool renamed)
{
    static const char names[][20] = {"prior_logit_scale", "joint_logit_scale", "residual_gate"};
    const float *all = renamed ? el_load_floats(l, "scales", 1, 3) : NULL;
    double stored[3] = {0};
    for (size_t i = 0; i < 3; i++) {
        const float *single = renamed ? NULL : el_load_floats(l, names[i], 1, 1);
        if (all)
            stored[i] = all[i];
        else if (single)
            stored[i] = *single;
    }
    h->prior_scale = NAME(fmin(exp(stored[0]), 100), stored[0]);
    h->joint_scale = NAME(fmin(exp(stored[1]), 100), stored[1]);
    h->gate = NAME(1 / (1 + exp(-stored[2])), stored[2]);
}

void el_load_joint_head(el_joint_head *h, el_loader *l)
{
    const bool renamed =
        l->checkpoint->gguf && !el_find_tensor(l->checkpoint, "clef.hidden_norm.weight");
    snprintf(l->prefix, sizeof l->prefix, "%s", NAME("clef.", "decision."));
    const size_t width = h->width = el_rows_of(l, NAME("memory_projection", "proj_memory"));
    const struct {
        el_dense *dense;
        const char *name;
    } projections[] = {
        {&h->memory, NAME("memory_projection", "proj_memory")},
        {&h->question, NAME("question_projection", "proj_question")},
        {&h->option_question, NAME("option_question_projection", "proj_option_question")},
        {&h->global, NAME("global_projection", "proj_global")},
        {&h->option_context, NAME("option_context_projection", "proj_option_context")},
        {&h->option_lexical, NAME("option_lexical_projection", "proj_option_lexical")}};
    for (size_t i = 0; i < EL_COUNT(projections); i++)
        *projections[i].dense = el_load_dense(l, projections[i].name, width, h->hidden, false);
    h->hidden_norm = el_load_norm(l, "hidden_norm", h->hidden);
    h->summary_norm = el_load_norm(l, "option_summary_norm", width);
    h->field_norm = el_load_norm(l, "field_norm", width);
    h->option_norm = el_load_norm(l, "option_norm", width);
    h->scorer = el_load_dense(l, NAME("residual_scorer.0", "scorer"), width, 4 * width, true);
    h->scorer_out = el_load_dense(l, NAME("residual_scorer.3", "scorer_out"), 1, width, true);
    load_scales(h, l, renamed);
    if (renamed)
        *l->prefix = '\0';
    h->types = el_load_floats(l, NAME("type_embedding.weight", "token_types.weight"), 3, width);
    for (size_t i = 0; i < h->routing_count + h->joint_count; i++)
        load_layer(h, l, renamed, i);
    if (!l->failed && width % h->heads) {
        l->failed = true;
        el_error_set(l->err, ELIGO_ERR_FORMAT,
                     "the head's width of %zu cannot be cut into %zu heads", width, h->heads);
    }
}
