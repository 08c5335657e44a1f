/* Packing the tower's weights. At int8 they are no coarser than in a Q8_0 projector under
 * llama.cpp, so the patch embedding stays in floats. */
#include "engine/backends/cpu/tower.h"

/* One for each frame, and if there are two, their sum for a still picture. */
static size_t patch_matrices(const el_tower *shape)
{
    return shape->architecture->frames == 1 ? 1 : EL_BOTH_FRAMES + 1;
}

static size_t position_values(const el_tower *shape)
{
    return shape->position_side * shape->position_side * shape->width;
}

static size_t carve_embeddings(el_cpu_tower *tower, const el_tower *shape)
{
    el_carver carver = {.base = tower->embeddings.data};
    for (size_t i = 0; i < patch_matrices(shape); i++) {
        el_dense *patch = &tower->patch[i];
        *patch =
            el_dense_plan(NULL, EL_F32, EL_PRECISION_F32, shape->width, el_patch_values(shape));
        patch->matrix.data = el_carve(&carver, el_matrix_size(&patch->matrix), 1);
    }
    tower->patch_bias = el_carve(&carver, shape->width, sizeof(float));
    tower->positions = el_carve(&carver, position_values(shape), sizeof(float));
    tower->patch[0].bias = tower->patch[EL_BOTH_FRAMES].bias = tower->patch_bias;
    return carver.used;
}

size_t el_cpu_tower_size(const el_tower *tower, el_precision precision)
{
    return carve_embeddings(&(el_cpu_tower){0}, tower) +
           el_cpu_layers_size(&tower->layers, precision);
}

static bool pack_patch_weights(const el_cpu *cpu, el_error *err)
{
    const el_tower *shape = cpu->tower_shape;
    const size_t stride = cpu->tower->patch->matrix.columns, count = shape->width * stride;
    float *weights = el_new(patch_matrices(shape) * count, sizeof *weights);
    bool ok = weights || el_fail_memory(err);
    for (size_t frame = 0; ok && frame < shape->architecture->frames; frame++)
        ok = el_tower_read_patch_weights(weights + frame * count, stride, shape, frame, err);
    if (ok && shape->architecture->frames == 2)
        cpu->kernels->add(weights + EL_BOTH_FRAMES * count, weights, weights + count, count);
    for (size_t i = 0; ok && i < patch_matrices(shape); i++) {
        const el_matrix *matrix = &cpu->tower->patch[i].matrix;
        for (size_t panel = 0; panel < el_matrix_panels(matrix); panel++)
            el_matrix_pack(cpu->kernels, matrix, panel, EL_F32, weights + i * count,
                           &cpu->workers->matmul);
    }
    free(weights);
    return ok;
}

static bool load(const el_cpu *cpu, el_error *err)
{
    const el_tower *shape = cpu->tower_shape;
    el_cpu_tower *tower = cpu->tower;
    if (!tower || !el_pages_alloc(&tower->embeddings, carve_embeddings(tower, shape)))
        return el_fail_memory(err);
    carve_embeddings(tower, shape);
    return el_read_floats(tower->patch_bias, shape->patch_bias, 0, shape->width, err) &&
           el_read_floats(tower->positions, shape->positions, 0, position_values(shape), err) &&
           pack_patch_weights(cpu, err) &&
           el_cpu_layers_load(&tower->layers, cpu, &shape->layers, (el_pause){0}, err);
}

bool el_cpu_tower_load(el_cpu *cpu, el_error *err)
{
    cpu->tower = el_new(1, sizeof *cpu->tower);
    if (load(cpu, err))
        return true;
    if (err->status == ELIGO_ERR_MEMORY)
        el_error_set(err, ELIGO_ERR_MEMORY, "out of memory: the vision tower needs %zu MiB",
                     el_div_up(el_cpu_tower_size(cpu->tower_shape, cpu->precision), 1 << 20));
    el_cpu_tower_free(cpu->tower);
    cpu->tower = NULL;
    return false;
}

void el_cpu_tower_free(el_cpu_tower *tower)
{
    if (!tower)
        return;
    el_pages_free(&tower->embeddings);
    el_cpu_layers_free(&tower->layers);
    free(tower);
}
