/* Opening and closing the CPU back end. */
#include "engine/backends/cpu/layout.h"
#include "engine/backends/cpu/prefix.h"
#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/solo.h"
#include "engine/backends/cpu/tower.h"

enum { PASS_TOKENS = 4096 };

/* A chunk's activations should stay in a core's L2 cache, yet give every core work. */
static size_t chunk_rows_for(size_t threads)
{
    return threads <= 8 ? 312 : 624;
}

static const el_recurrence *recurrence_for(const el_backbone *b, el_cpu_settings settings)
{
    if (settings.precision != EL_PRECISION_INT8)
        return &settings.kernels->float_recurrence;
    return el_pool_size(settings.pool) > b->delta_value_heads
               ? &settings.kernels->int8_recurrence_in_strips
               : &settings.kernels->int8_recurrence;
}

/* The formats that the backbone's matrices take their activations in. */
static void find_formats(bool used[EL_ACTIVATION_FORMATS], const el_cpu *cpu)
{
    const el_layers *layers = &cpu->shape->layers;
    for (el_activation_format format = 0; format < EL_ACTIVATION_FORMATS; format++)
        used[format] = el_precision_uses(cpu->precision, format);
    for (const el_layer *layer = layers->at; layer < layers->at + layers->count; layer++)
        for (const el_weight *w = layer->parts; w < layer->parts + EL_PART_COUNT; w++)
            if (w->tensor && w->kind == EL_MATRIX)
                used[el_matrix_plan(cpu->kernels, w->tensor->type, cpu->precision, 0, 0).format] =
                    true;
}

static void carve_scratch(el_cpu *cpu, el_carver *carver)
{
    const el_backbone *b = cpu->shape;
    const size_t rows = cpu->chunk_rows, threads = el_pool_size(cpu->pool);
    const size_t mixed = el_max(b->heads * b->head_dim, b->delta_value_heads * EL_DELTA_DIM);
    const size_t inner = el_max(el_max(el_max_ffn_width(b), b->width), mixed);
    const size_t widest = el_max(
        b->width,
        cpu->tower_shape ? el_patches_per_token(cpu->tower_shape) * cpu->tower_shape->width : 0);
    cpu->workers = el_carve(carver, threads, sizeof(el_worker));
    for (size_t i = 0; i < 2 * threads; i++) {
        float *tile = el_carve(
            carver, el_max(rows * EL_MAX_HEAD_DIM, EL_NORM_ROWS * el_round_up(widest, EL_GROUP)),
            sizeof(float));
        if (cpu->workers)
            cpu->workers[i / 2].tile[i % 2] = tile;
    }
    bool used[EL_ACTIVATION_FORMATS];
    find_formats(used, cpu);
    for (el_activation_format format = 0; format < EL_ACTIVATION_FORMATS; format++) {
        if (!used[format])
            continue;
        cpu->buffers.normed[format] =
            el_carve(carver, rows, el_activations_stride(format, b->width));
        cpu->buffers.inner[format] = el_carve(carver, rows, el_activations_stride(format, inner));
    }
    cpu->pieces = el_carve(carver, rows, sizeof(el_piece));
    cpu->queries = el_carve(carver, rows * el_padded(el_query_width(b)), sizeof(float));
    cpu->decay = el_carve(carver, rows * b->delta_value_heads, sizeof(float));
    cpu->beta = el_carve(carver, rows * b->delta_value_heads, sizeof(float));
    cpu->delta_heads = el_carve(carver, el_delta_scratch_size(cpu), sizeof(float));
    cpu->parts_done = el_carve(carver, b->delta_value_heads, sizeof(atomic_size_t));
}

bool el_cpu_reserve_scratch(el_cpu *cpu, el_error *err)
{
    el_carver carver = {0};
    carve_scratch(cpu, &carver);
    if (!el_pages_alloc(&cpu->scratch, carver.used))
        return el_fail_memory(err);
    carver = (el_carver){cpu->scratch.data, 0};
    carve_scratch(cpu, &carver);
    return true;
}

static void close_cpu(el_backend *backend)
{
    el_cpu *cpu = (el_cpu *)backend;
    el_solo_close(cpu);
    el_cpu_layers_free(&cpu->layers);
    el_pages_free(&cpu->scratch);
    el_cpu_tower_free(cpu->tower);
    el_rope_close(cpu);
    free(cpu);
}

bool el_cpu_open(el_backend **backend, const el_backbone *backbone, el_cpu_settings settings,
                 el_error *err)
{
    el_cpu *cpu = el_new(1, sizeof *cpu);
    *backend = NULL;
    if (!cpu)
        return el_fail_memory(err);
    *cpu = (el_cpu){.base = {.run = el_cpu_run,
                             .encode_image = el_cpu_encode_image,
                             .prefix_size = el_cpu_prefix_size,
                             .close = close_cpu,
                             .pass_tokens = PASS_TOKENS,
                             .resumes_anywhere = el_resumes_anywhere(backbone, settings.mask)},
                    .shape = backbone,
                    .kernels = settings.kernels,
                    .attention = settings.precision == EL_PRECISION_INT8
                                     ? &settings.kernels->int8_attention
                                     : &settings.kernels->float_attention,
                    .recurrence = recurrence_for(backbone, settings),
                    .pool = settings.pool,
                    .mask = settings.mask,
                    .shared_layers = el_shared_layers(backbone, settings.mask),
                    .precision = settings.precision,
                    .tower_shape = settings.tower,
                    .chunk_rows = chunk_rows_for(el_pool_size(settings.pool))};
    if (!el_cpu_reserve_scratch(cpu, err) ||
        !el_cpu_layers_load(&cpu->layers, cpu, &backbone->layers, settings.pause, err) ||
        !el_rope_open(cpu, err)) {
        close_cpu(&cpu->base);
        return false;
    }
    *backend = &cpu->base;
    return true;
}
