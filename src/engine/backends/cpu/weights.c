/* Packing the layers of a backbone or a tower. */
#include <assert.h>

#include "engine/backends/cpu/model.h"

/* The sum of a matrix and its LoRA is not rounded back to the matrix's type. */
static el_type source_type(const el_weight *w)
{
    return w->lora_b ? EL_F32 : w->tensor->type;
}

typedef struct {
    void *values;
    float *bias;
} places;

/* A LayerNorm gets a bias even if the model has none: the pages start as zeros. */
static places carve_weight(el_carver *carver, const el_weight *w, el_precision precision)
{
    const size_t size = w->kind == EL_MATRIX
                            ? el_dense_size(source_type(w), precision, w->rows, w->columns)
                            : w->rows * w->columns * sizeof(float);
    places p = {.values = el_carve(carver, size, 1)};
    if (w->bias || (w->kind == EL_NORM && w->norm == EL_LAYER_NORM))
        p.bias = el_carve(carver, el_round_up(el_bias_size(w), EL_PANEL), sizeof(float));
    return p;
}

size_t el_cpu_layers_size(const el_layers *layers, el_precision precision)
{
    el_carver carver = {0};
    for (size_t index = 0; index <= layers->count; index++)
        for (el_part part = 0; part < EL_PART_COUNT; part++)
            if (el_has_part(el_layer_at(layers, index), part))
                carve_weight(&carver, &el_layer_at(layers, index)->parts[part], precision);
    return carver.used;
}

/* From [channel][tap] to [block][tap][channel of the block]. */
static void regroup_taps(float *taps, size_t channels)
{
    float block[EL_DELTA_DIM][EL_CONV_TAPS];
    for (; channels; channels -= EL_DELTA_DIM, taps += sizeof block / sizeof(float)) {
        memcpy(block, taps, sizeof block);
        for (size_t tap = 0; tap < EL_CONV_TAPS; tap++)
            for (size_t c = 0; c < EL_DELTA_DIM; c++)
                taps[tap * EL_DELTA_DIM + c] = block[c][tap];
    }
}

/* Gives a part its memory, and reads all of it but a matrix. */
static bool place_part(const el_cpu *cpu, el_cpu_layer *layer, el_part part, el_carver *carver,
                       el_error *err)
{
    const el_weight *w = &layer->shape->parts[part];
    const places p = carve_weight(carver, w, cpu->precision);
    if ((w->bias && !el_read_bias(p.bias, w, err)) ||
        (w->kind != EL_MATRIX && !el_read_weight(p.values, w, err)))
        return false;
    if (w->kind == EL_MATRIX) {
        el_dense *dense = &layer->dense[part];
        *dense = el_dense_plan(cpu->kernels, source_type(w), cpu->precision, w->rows, w->columns);
        dense->matrix.data = p.values;
        dense->bias = p.bias;
    } else if (w->kind == EL_NORM) {
        layer->norm[part] = (el_norm){.kind = w->norm,
                                      .weight = p.values,
                                      .bias = p.bias,
                                      .size = w->columns,
                                      .epsilon = w->epsilon};
    } else {
        layer->floats[part] = p.values;
        assert(p.values);
        if (part == EL_DELTA_CONV)
            regroup_taps(p.values, w->rows);
    }
    return true;
}

typedef struct {
    const el_cpu *cpu;
    const el_cpu_layer *layers;
    size_t part_count; /* of all layers */
    atomic_size_t next_part;
    el_pause pause;
    atomic_bool failed;
    el_error *err; /* set by the first thread that fails */
} loading;

static bool pack_part(const loading *l, el_packer *packer, size_t part, size_t worker,
                      el_error *err)
{
    const el_cpu_layer *layer = &l->layers[part / EL_PART_COUNT];
    const el_dense *dense = &layer->dense[part % EL_PART_COUNT];
    const el_weight *w = &layer->shape->parts[part % EL_PART_COUNT];
    if (!dense->matrix.data)
        return true;
    if (w->lora_b)
        return el_cpu_pack_merged(l->cpu, &dense->matrix, w, worker, err);
    return el_pack_dense(packer, dense, w->tensor, w->first_row, err);
}

/* Each thread takes parts until a pause is due, so a load that nobody waits for is a single job. */
static void pack_until_pause(void *context, size_t task, size_t worker)
{
    loading *l = context;
    el_packer packer = {.kernels = l->cpu->kernels, .scratch = &l->cpu->workers[worker].matmul};
    el_error err;
    (void)task;
    do {
        const size_t part = l->next_part++;
        if (part >= l->part_count)
            break;
        if (!pack_part(l, &packer, part, worker, &err) && !atomic_exchange(&l->failed, true))
            *l->err = err;
    } while (!l->failed && !el_pause_is_due(l->pause));
    el_pages_free(&packer.rows);
}

bool el_cpu_layers_load(el_cpu_layers *out, const el_cpu *cpu, const el_layers *layers,
                        el_pause pause, el_error *err)
{
    const size_t size = el_cpu_layers_size(layers, cpu->precision);
    *out = (el_cpu_layers){.at = el_new(layers->count + 1, sizeof *out->at)};
    if (!out->at)
        return el_fail_memory(err);
    if (!el_pages_alloc(&out->memory, size))
        return el_fail(err, ELIGO_ERR_MEMORY, "out of memory: the weights need %zu MiB",
                       el_div_up(size, 1 << 20));
    out->outer = &out->at[layers->count];

    el_carver carver = {.base = out->memory.data};
    for (size_t index = 0; index <= layers->count; index++) {
        el_cpu_layer *layer = &out->at[index];
        layer->shape = el_layer_at(layers, index);
        for (el_part part = 0; part < EL_PART_COUNT; part++)
            if (el_has_part(layer->shape, part) && !place_part(cpu, layer, part, &carver, err))
                return false;
    }
    loading l = {.cpu = cpu,
                 .layers = out->at,
                 .part_count = (layers->count + 1) * EL_PART_COUNT,
                 .pause = pause,
                 .err = err};
    while (!l.failed && l.next_part < l.part_count) {
        el_pause_if_due(pause);
        el_pool_run(cpu->pool, el_pool_size(cpu->pool), pack_until_pause, &l);
    }
    return !l.failed;
}

void el_cpu_layers_free(el_cpu_layers *layers)
{
    el_pages_free(&layers->memory);
    free(layers->at);
    *layers = (el_cpu_layers){0};
}
