/* A backbone's tensors. */
#include "engine/weights/backbone.h"

static el_weight norm_of(const el_backbone *b, size_t size)
{
    el_weight w = el_norm_weight(b->architecture->norm, size, b->epsilon);
    w.stored_as = b->storage.norms_minus_one ? EL_STORED_MINUS_ONE : EL_STORED_AS_IS;
    return w;
}

static void shape_attention(el_weight *w, const el_backbone *b)
{
    w[EL_ATTN_Q] = el_matrix_weight(el_query_width(b), b->width);
    w[EL_ATTN_K] = w[EL_ATTN_V] = el_matrix_weight(b->kv_heads * b->head_dim, b->width);
    w[EL_ATTN_OUT] = el_matrix_weight(b->width, b->heads * b->head_dim);
    w[EL_ATTN_Q_NORM] = w[EL_ATTN_K_NORM] = norm_of(b, b->head_dim);
}

static void shape_deltanet(el_weight *w, const el_backbone *b)
{
    const size_t values = b->delta_value_heads * EL_DELTA_DIM;
    const size_t channels = 2 * b->delta_key_heads * EL_DELTA_DIM + values;
    w[EL_DELTA_QKV] = el_matrix_weight(channels, b->width);
    w[EL_DELTA_Z] = el_matrix_weight(values, b->width);
    w[EL_DELTA_A] = w[EL_DELTA_B] = el_matrix_weight(b->delta_value_heads, b->width);
    w[EL_DELTA_OUT] = el_matrix_weight(b->width, values);
    w[EL_DELTA_CONV] = el_floats_weight(channels, EL_CONV_TAPS);
    w[EL_DELTA_RATE] = w[EL_DELTA_DT_BIAS] = el_floats_weight(1, b->delta_value_heads);
    w[EL_DELTA_NORM] = el_norm_weight(EL_RMS_NORM, EL_DELTA_DIM, b->epsilon);
    if (b->storage.rate_is_log)
        w[EL_DELTA_RATE].stored_as = EL_STORED_LOG_OF_NEGATIVE;
}

static void shape_short_conv(el_weight *w, const el_backbone *b)
{
    w[EL_SHORT_IN] = el_matrix_weight(3 * b->width, b->width);
    w[EL_SHORT_OUT] = el_matrix_weight(b->width, b->width);
    w[EL_SHORT_KERNEL] = el_floats_weight(b->width, EL_SHORT_TAPS);
}

/* Gives a shape to every part that such a layer can have. */
static void shape_layer(el_layer *layer, const el_backbone *b)
{
    static void (*const shape_mixer[EL_MIXER_COUNT])(el_weight *, const el_backbone *) = {
        [EL_ATTENTION] = shape_attention,
        [EL_DELTANET] = shape_deltanet,
        [EL_SHORT_CONV] = shape_short_conv};
    el_weight *w = layer->parts;
    w[EL_MIXER_NORM] = w[EL_FFN_NORM] = norm_of(b, b->width);
    w[EL_FFN_GATE] = w[EL_FFN_UP] = el_matrix_weight(b->ffn_width, b->width);
    w[EL_FFN_DOWN] = el_matrix_weight(b->width, b->ffn_width);
    shape_mixer[layer->mixer](w, b);
}

/* Some GGUF files stack matrices that take the same input, and others keep them apart. */
static bool bind_stacks(el_layer *layer, const el_binder *binder, const char *place)
{
    static const struct {
        const char *name;
        el_part parts[4];
    } stacks[] = {{"attn_qkv_gate.weight", {EL_DELTA_QKV, EL_DELTA_Z, EL_PART_COUNT}},
                  {"ssm_beta_alpha.weight", {EL_DELTA_B, EL_DELTA_A, EL_PART_COUNT}},
                  {"attn_qkv.weight", {EL_ATTN_Q, EL_ATTN_K, EL_ATTN_V, EL_PART_COUNT}}};
    for (size_t i = 0; binder->checkpoint->gguf && i < EL_COUNT(stacks); i++) {
        const el_tensor_name name = {.gguf = stacks[i].name, .optional = true};
        if (layer->parts[*stacks[i].parts].rows &&
            !el_bind_stack(layer, binder, place, name, stacks[i].parts))
            return false;
    }
    return true;
}

static bool bind_layer(const el_backbone *b, const el_binder *binder, size_t index)
{
    const el_full_name place = el_layer_place(binder, b->architecture->layers, index);
    el_layer *layer = &b->layers.at[index];
    shape_layer(layer, b);
    if (index == 0 && b->architecture->skips_first_norm)
        layer->parts[EL_MIXER_NORM] = (el_weight){0};
    return bind_stacks(layer, binder, place.text) &&
           el_bind_parts(layer, binder, place.text, b->architecture->parts) &&
           el_refuse_unused(binder, place.text, "rotary_emb.inv_freq");
}

/* PyTorch's own layers, with its default epsilon. */
static bool bind_head_layer(const el_backbone *b, const el_binder *backbone, size_t index)
{
    const el_head_layers *head = b->architecture->head_layers;
    const size_t first = b->layers.count - b->head_layers;
    el_layer *layer = &b->layers.at[index];
    el_weight *w = layer->parts;
    el_binder binder = *backbone;
    binder.stem = "";
    const el_full_name place =
        el_layer_place(&binder, EL_KEY(head->folder_layers, b->architecture->layers.gguf),
                       binder.checkpoint->gguf ? index : index - first);
    shape_attention(w, b);
    w[EL_MIXER_NORM] = w[EL_FFN_NORM] = el_norm_weight(EL_LAYER_NORM, b->width, 1e-5f);
    w[EL_FFN_UP] = el_matrix_weight(head->widening * b->width, b->width);
    w[EL_FFN_DOWN] = el_matrix_weight(b->width, head->widening * b->width);
    return el_bind_parts(layer, &binder, place.text, head->parts) &&
           el_refuse_unused(&binder, place.text, "rotary_emb.inv_freq");
}

static bool bind_head_entry(el_backbone *b, const el_binder *binder)
{
    el_layer *first = &b->layers.at[b->layers.count - b->head_layers];
    first->parts[EL_ENTRY_NORM] = b->layers.outer.parts[EL_FINAL_NORM];
    b->layers.outer.parts[EL_FINAL_NORM] = (el_weight){0};
    first->parts[EL_ENTRY_TYPES] = el_floats_weight(EL_PROMPT_TYPES, b->width);
    return el_bind_stack(first, binder, "", b->architecture->head_layers->parts[EL_ENTRY_TYPES],
                         (const el_part[]){EL_ENTRY_TYPES, EL_PART_COUNT});
}

/* Laya's own code refuses a folder that has more layers than its settings say. transformers runs
 * the other networks without them, and a GGUF file may have those of multi-token prediction. */
static bool refuse_further_layers(const el_backbone *b, const el_binder *binder)
{
    const el_head_layers *head = b->architecture->head_layers;
    if (!head || binder->checkpoint->gguf)
        return true;
    el_binder top = *binder;
    top.stem = "";
    return el_refuse_unused(
               binder,
               el_layer_place(binder, b->architecture->layers, b->layers.count - b->head_layers)
                   .text,
               "rotary_emb.inv_freq") &&
           el_refuse_unused(
               &top, el_layer_place(&top, EL_KEY(head->folder_layers, NULL), b->head_layers).text,
               "rotary_emb.inv_freq");
}

/* Binds a table of embeddings, if the architecture names one. If *rows is 0, it becomes the
 * tensor's own number of rows. */
static bool bind_table(const el_tensor **table, size_t *rows, const el_backbone *b,
                       const el_binder *binder, el_tensor_name name)
{
    if (!name.folder)
        return true;
    const el_full_name full = el_name_in(binder, "", name);
    const el_tensor *found = el_find_tensor(binder->checkpoint, full.text);
    if (!*rows)
        *rows = found && found->shape[0] <= INT32_MAX ? el_max(found->shape[0], 1) : 1;
    return el_bind_tensor(table, binder, full, (const uint64_t[]){*rows, b->width}, 2);
}

static bool bind_tensors(el_backbone *b, const el_binder *binder)
{
    const el_architecture *a = b->architecture;
    el_layer *outer = &b->layers.outer;
    size_t types = 0;
    outer->parts[EL_EMBEDDING_NORM] = outer->parts[EL_FINAL_NORM] = norm_of(b, b->width);
    bool ok = bind_table(&b->embedding, &b->vocabulary, b, binder, a->embedding) &&
              bind_table(&b->type_embedding, &types, b, binder, a->type_embedding) &&
              bind_table(&b->position_embedding, &b->context, b, binder, a->position_embedding) &&
              el_bind_parts(outer, binder, "", a->parts);
    for (size_t index = 0; ok && index < b->layers.count; index++)
        ok = (index < b->layers.count - b->head_layers ? bind_layer : bind_head_layer)(b, binder,
                                                                                       index);
    return ok && (!b->head_layers || bind_head_entry(b, binder)) &&
           refuse_further_layers(b, binder);
}

bool el_backbone_bind(el_backbone *b, const el_checkpoint *checkpoint, el_error *err)
{
    const el_tensor *rope_scaling = el_find_tensor(checkpoint, "rope_freqs.weight");
    if (rope_scaling)
        return el_refuse_tensor(rope_scaling, err);
    el_binder binder;
    const bool ok = el_binder_open(&binder, checkpoint, b->architecture->stems,
                                   b->architecture->embedding, err) &&
                    bind_tensors(b, &binder);
    el_binder_close(&binder);
    return ok && el_backbone_bind_adapter(b, checkpoint, err);
}

void el_backbone_free(el_backbone *backbone)
{
    free(backbone->layers.at);
    backbone->layers = (el_layers){0};
}
