#include "engine/weights/binder.h"

#include <assert.h>
#include <stdio.h>

/* NULL if the weight has no name in this format. */
static const char *name_in_format(const el_binder *b, el_tensor_name name)
{
    return b->checkpoint->gguf ? name.gguf : name.folder;
}

bool el_binder_open(el_binder *b, const el_checkpoint *checkpoint,
                    const char *const stems[EL_MAX_STEMS], el_tensor_name probe, el_error *err)
{
    *b = (el_binder){.checkpoint = checkpoint,
                     .stem = "",
                     .used = el_new(checkpoint->tensor_count, sizeof(bool)),
                     .err = err};
    for (size_t i = 0; !checkpoint->gguf && i < EL_MAX_STEMS && stems[i]; i++) {
        b->stem = stems[i];
        if (el_find_tensor(checkpoint, el_name_in(b, "", probe).text))
            break;
    }
    return b->used || el_fail_memory(err);
}

void el_binder_close(el_binder *b)
{
    free(b->used);
}

el_full_name el_name_in(const el_binder *b, const char *place, el_tensor_name name)
{
    el_full_name full;
    const char *root = el_str_starts(el_str_of(b->stem), "model.") ? "model." : "";
    snprintf(full.text, sizeof full.text, "%.40s%.40s%.70s", name.absolute ? root : b->stem, place,
             name_in_format(b, name));
    return full;
}

el_full_name el_bias_name(el_full_name weight)
{
    assert(el_str_ends(el_str_of(weight.text), "weight"));
    memcpy(weight.text + strlen(weight.text) - strlen("weight"), "bias", sizeof "bias");
    return weight;
}

el_full_name el_layer_place(const el_binder *b, el_key layers, size_t index)
{
    el_full_name place;
    snprintf(place.text, sizeof place.text, "%s.%zu.",
             b->checkpoint->gguf ? layers.gguf : layers.folder, index);
    return place;
}

bool el_bind_tensor(const el_tensor **tensor, const el_binder *b, el_full_name name,
                    const uint64_t *shape, size_t rank)
{
    if (!el_require_shape(tensor, b->checkpoint, name.text, shape, rank, b->err))
        return false;
    b->used[*tensor - b->checkpoint->tensors] = true;
    return true;
}

bool el_bind_stack(el_layer *layer, const el_binder *b, const char *place, el_tensor_name name,
                   const el_part *parts)
{
    const el_full_name full = el_name_in(b, place, name);
    const el_tensor *tensor, *bias = NULL;
    uint64_t shape[] = {0, layer->parts[*parts].columns}, biases = 0;
    if (name.optional && !el_find_tensor(b->checkpoint, full.text))
        return true;
    for (const el_part *part = parts; *part != EL_PART_COUNT; part++) {
        layer->parts[*part].first_row = shape[0];
        shape[0] += layer->parts[*part].rows;
        biases += el_bias_size(&layer->parts[*part]);
    }
    if (!el_bind_tensor(&tensor, b, full, shape, 2) ||
        (name.bias && !el_bind_tensor(&bias, b, el_bias_name(full), &biases, 1)))
        return false;
    for (const el_part *part = parts; *part != EL_PART_COUNT; part++) {
        layer->parts[*part].tensor = tensor;
        layer->parts[*part].bias = bias;
    }
    return true;
}

bool el_bind_parts(el_layer *layer, const el_binder *b, const char *place,
                   const el_tensor_name names[EL_PART_COUNT])
{
    for (el_part first = 0; first < EL_PART_COUNT; first++) {
        const char *name = name_in_format(b, names[first]);
        if (!name || !layer->parts[first].rows || el_has_part(layer, first))
            continue;
        el_part stack[EL_PART_COUNT + 1];
        size_t count = 0;
        for (el_part part = first; part < EL_PART_COUNT; part++) {
            const char *other = name_in_format(b, names[part]);
            if (!other || strcmp(other, name) != 0)
                break;
            stack[count++] = part;
        }
        stack[count] = EL_PART_COUNT;
        if (!el_bind_stack(layer, b, place, names[first], stack))
            return false;
    }
    return true;
}

bool el_refuse_unused(const el_binder *b, const char *place, const char *ignored)
{
    const el_full_name prefix = el_name_in(b, place, (el_tensor_name){.folder = "", .gguf = ""});
    for (size_t i = 0; i < b->checkpoint->tensor_count; i++) {
        const el_tensor *tensor = &b->checkpoint->tensors[i];
        if (!b->used[i] && el_str_starts(tensor->name, prefix.text) &&
            !el_str_contains(tensor->name, ignored))
            return el_refuse_tensor(tensor, b->err);
    }
    return true;
}
