/* Packing a backbone's weights, straight from the mapped files. */
#include "engine/backends/cpu/model.h"

/* A sum of weights and an adapter's is not rounded back to their type. */
static el_type source_type(const el_weight *w)
{
    return w->up ? EL_F32 : w->tensor->type;
}

static size_t packed_size(const el_weight *w, el_precision precision)
{
    if (!w->matrix)
        return el_round_up(w->rows * w->columns * sizeof(float), 64);
    const el_matrix matrix = {
        .type = el_kept_type(source_type(w), precision), .rows = w->rows, .columns = w->columns};
    return el_round_up(el_matrix_size(&matrix), 64);
}

size_t el_cpu_weight_size(const el_backbone *b, el_precision precision)
{
    size_t size = b->width * sizeof(float);
    for (size_t layer = 0; layer < b->layer_count; layer++)
        for (el_part part = 0; part < EL_PART_COUNT; part++)
            size += packed_size(&b->layers[layer][part], precision);
    return size;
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

static bool place_layer(el_cpu *cpu, size_t index, el_carver *carver, el_precision precision,
                        el_error *err)
{
    el_cpu_layer *layer = &cpu->layers[index];
    for (el_part part = 0; part < EL_PART_COUNT; part++) {
        const el_weight *w = &cpu->shape->layers[index][part];
        if (!w->tensor)
            continue;
        void *place = el_carve(carver, packed_size(w, precision), 1);
        if (w->matrix) {
            layer->matrix[part] =
                el_matrix_plan(cpu->kernels, source_type(w), precision, w->rows, w->columns);
            layer->matrix[part].data = place;
            continue;
        }
        layer->floats[part] = place;
        if (!el_backbone_read_floats(place, cpu->shape, index, part, err))
            return false;
        if (part == EL_DELTA_CONV)
            regroup_taps(place, w->rows);
    }
    return true;
}

void el_cpu_pack(const el_cpu *cpu, const el_matrix *matrix, const el_tensor *tensor,
                 size_t first_row, size_t worker)
{
    enum { RELEASE_BYTES = 2 << 20 };
    const uint64_t offset =
        tensor->offset + el_type_size(tensor->type, first_row * matrix->columns);
    const size_t panels = el_matrix_panels(matrix);
    size_t released = 0;
    for (size_t panel = 0; panel < panels; panel++) {
        el_matrix_pack(cpu->kernels, matrix, panel, tensor->type, tensor->file->data + offset,
                       &cpu->workers[worker].matmul);
        const size_t rows = el_min((panel + 1) * EL_PANEL, matrix->rows);
        const size_t done = el_type_size(tensor->type, rows * matrix->columns);
        if (done - released >= RELEASE_BYTES || panel + 1 == panels) {
            el_file_release(tensor->file, offset + released, done - released);
            released = done;
        }
    }
}

typedef struct {
    const el_cpu *cpu;
    const el_cpu_settings *settings;
    atomic_bool short_of_memory;
} loading;

static void pack_part(loading *l, size_t layer, size_t part, size_t worker)
{
    const el_weight *w = &l->cpu->shape->layers[layer][part];
    const el_matrix *matrix = &l->cpu->layers[layer].matrix[part];
    if (w->matrix && !w->up)
        el_cpu_pack(l->cpu, matrix, w->tensor, w->first_row, worker);
    else if (w->matrix && !el_cpu_pack_merged(l->cpu, matrix, w, worker))
        l->short_of_memory = true;
}

static void load_task(void *context, size_t task, size_t worker)
{
    loading *l = context;
    if (task)
        pack_part(l, (task - 1) / EL_PART_COUNT, (task - 1) % EL_PART_COUNT, worker);
    else if (l->settings->meanwhile)
        l->settings->meanwhile(l->settings->context);
}

bool el_cpu_load_weights(el_cpu *cpu, const el_cpu_settings *settings, el_error *err)
{
    const el_precision precision = settings->precision;
    const el_backbone *b = cpu->shape;
    const size_t size = el_cpu_weight_size(b, precision);
    cpu->layers = el_new(b->layer_count, sizeof *cpu->layers);
    if (!cpu->layers)
        return el_fail_memory(err);
    if (!el_pages_alloc(&cpu->weights, size))
        return el_fail(err, ELIGO_ERR_MEMORY, "out of memory: the weights need %zu MiB",
                       el_div_up(size, 1 << 20));
    el_carver carver = {cpu->weights.data, 0};
    cpu->final_norm = el_carve(&carver, b->width, sizeof(float));
    if (!el_backbone_read_floats(cpu->final_norm, b, 0, EL_PART_COUNT, err))
        return false;
    for (size_t layer = 0; layer < b->layer_count; layer++)
        if (!place_layer(cpu, layer, &carver, precision, err))
            return false;
    loading l = {cpu, settings};
    el_pool_run(cpu->pool, 1 + b->layer_count * EL_PART_COUNT, load_task, &l);
    return !l.short_of_memory || el_fail_memory(err);
}
