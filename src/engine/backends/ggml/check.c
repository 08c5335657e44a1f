/* The self-check of a device. A broken driver gives plausible numbers, so the first layers, with
 * one of each kind, and the tower's first block run a short prompt and a small picture both here
 * and on the CPU. */
#include <math.h>

#include "engine/backends/embedding.h"
#include "engine/backends/ggml/model.h"

/* Devices choose their kernels by size. Their chunked DeltaNet starts at 64 tokens in one span, and
 * matmuls have others for over 64 rows and for under 8. So a long prefix starts from no state, a
 * long suffix goes on from one, and a short suffix follows. None is a whole number of chunks. */
enum { PREFIX = 133, LONG_SUFFIX = 69, SHORT_SUFFIX = 7, WANTED = 7 };
enum { PATCHES_A_SIDE = 12 }; /* of the picture, at least */

/* The tolerance, relative to the L2 norm of the rows. With quantised weights, devices also round
 * the activations to 8 bits. */
static double max_error(const gg_model *m)
{
    struct ggml_context *c = m->weights.context;
    for (gg_tensor *t = ggml_get_first_tensor(c); t; t = ggml_get_next_tensor(c, t))
        if (ggml_is_quantized(t->type))
            return 0.1;
    return 0.03;
}

typedef struct {
    float *rows; /* of two prompts that fork */
    el_embedding *embedding;
} outcome;

static bool try_tower(outcome *out, el_backend *backend, const el_tower *tower, el_error *err)
{
    const size_t side = el_round_up(PATCHES_A_SIDE, tower->merge_side) * tower->patch_side;
    uint8_t *rgb = el_new(side * side, 3);
    if (!rgb)
        return el_fail_memory(err);
    for (size_t i = 0; i < side * side * 3; i++)
        rgb[i] = (uint8_t)(i * i / 97);
    const el_pixels picture = {.rgb = rgb, .width = side, .height = side, .still = true};
    const bool ok = backend->encode_image(backend, &out->embedding, &picture, (el_stop){0}, err);
    free(rgb);
    return ok;
}

static bool try_out(outcome *out, el_backend *backend, const gg_model *m, el_error *err)
{
    const size_t width = m->shape->width;
    int32_t ids[PREFIX + LONG_SUFFIX + SHORT_SUFFIX];
    for (size_t i = 0; i < EL_COUNT(ids); i++)
        ids[i] = (int32_t)((300 + 37 * i) % m->shape->vocabulary);

    /* A table of positions may be shorter than that. */
    const size_t positions = m->shape->position_embedding ? m->shape->context : SIZE_MAX;
    const size_t suffix = el_min(LONG_SUFFIX, positions / 2);
    const size_t prefix = el_min(PREFIX, positions - suffix);
    if (suffix < WANTED)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the model has too few positions for a self-check");
    out->rows = el_new(2 * width, WANTED * sizeof(float));
    if (!out->rows)
        return el_fail_memory(err);
    el_span spans[] = {
        {.tokens = ids, .count = prefix, .parent = EL_NO_PARENT},
        {.tokens = ids + PREFIX, .count = suffix, .want = WANTED, .hidden = out->rows},
        {.tokens = ids + PREFIX + LONG_SUFFIX,
         .count = SHORT_SUFFIX,
         .want = WANTED,
         .hidden = out->rows + WANTED * width}};
    return backend->run(backend, &(el_pass){.spans = spans, .count = EL_COUNT(spans)}, err) &&
           (!m->tower || try_tower(out, backend, m->tower, err));
}

static bool agree(const float *ours, const float *wanted, size_t count, const gg_model *m,
                  const char *what, el_error *err)
{
    double apart = 0, length = 0;
    for (size_t i = 0; i < count; i++) {
        apart += (double)(ours[i] - wanted[i]) * (ours[i] - wanted[i]);
        length += (double)wanted[i] * wanted[i];
    }
    return sqrt(apart) <= max_error(m) * sqrt(length) ||
           el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "%s fails the self-check: its %s is %.0f%% off the CPU's; update its driver, or "
                   "set the device to cpu",
                   m->device.name, what, 100 * sqrt(apart / length));
}

static size_t layers_with_each_mixer(const el_backbone *b)
{
    size_t count = 0;
    bool seen[EL_MIXER_COUNT][2] = {0}; /* without and with a window */
    for (size_t i = 0; i < b->layers.count; i++) {
        bool *kind = &seen[b->layers.at[i].mixer][b->layers.at[i].window != 0];
        count = *kind ? count : i + 1;
        *kind = true;
    }
    return el_min(count + 1, b->layers.count); /* a last layer computes only the wanted rows */
}

bool gg_check_against_cpu(gg_model *m, el_cpu_settings settings, el_error *err)
{
    el_backbone start = *m->shape;
    el_tower tower = m->tower ? *m->tower : (el_tower){0};
    el_backend *cpu;
    outcome ours = {0}, wanted = {0};
    m->depth = tower.layers.count = 1;
    m->layer_count = start.layers.count = layers_with_each_mixer(&start);
    settings.precision = EL_PRECISION_F32;
    settings.tower = m->tower ? &tower : NULL;
    const bool ok =
        el_cpu_open(&cpu, &start, settings, err) && try_out(&wanted, cpu, m, err) &&
        try_out(&ours, &m->base, m, err) &&
        agree(ours.rows, wanted.rows, 2 * start.width * WANTED, m, "backbone", err) &&
        (!m->tower || agree(el_embedding_rows(ours.embedding), el_embedding_rows(wanted.embedding),
                            ours.embedding->bytes / sizeof(float), m, "vision tower", err));
    if (cpu)
        cpu->close(cpu);
    free(ours.rows);
    free(ours.embedding);
    free(wanted.rows);
    free(wanted.embedding);
    m->layer_count = m->shape->layers.count;
    m->depth = m->tower ? m->tower->layers.count : 0;
    return ok;
}
