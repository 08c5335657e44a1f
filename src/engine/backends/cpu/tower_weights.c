/* Packing the tower's weights.
 *
 * At int8 they are no coarser than in a Q8_0 projector under llama.cpp. So the patch weights stay
 * in floats, and so does a matrix whose rows are not whole groups, with floats for its inputs too.
 */
#include "engine/backends/cpu/tower.h"

static el_precision precision_of(const el_affine *a, el_precision precision)
{
    return precision == EL_PRECISION_INT8 && a->columns % EL_GROUP ? EL_PRECISION_F32 : precision;
}

static void carve_matrix(el_matrix *matrix, el_carver *carver, el_type type, size_t rows,
                         size_t columns)
{
    *matrix = (el_matrix){type, EL_ACTIVATIONS_F32, rows, el_round_up(columns, EL_GROUP)};
    matrix->data = el_carve(carver, el_matrix_size(matrix), 1);
}

static size_t carve(el_cpu_tower *tower, const el_tower *shape, el_precision precision)
{
    el_carver carver = {tower->weights.data, 0};
    for (size_t i = 0; i < EL_COUNT(tower->patch); i++)
        carve_matrix(&tower->patch[i], &carver, EL_F32, shape->width, EL_PATCH_VALUES);
    tower->patch_bias = el_carve(&carver, shape->width, sizeof(float));
    tower->positions = el_carve(&carver, shape->position_side * shape->position_side * shape->width,
                                sizeof(float));
    for (size_t i = 0; i < (shape->depth + 1) * EL_TOWER_PARTS; i++) {
        const el_affine *a = &shape->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        el_cpu_affine *own = &tower->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        own->bias = el_carve(&carver, el_round_up(a->rows, EL_PANEL), sizeof(float));
        if (a->columns == 1)
            own->gain = el_carve(&carver, a->rows, sizeof(float));
        else if (a->weight)
            carve_matrix(&own->matrix, &carver,
                         el_kept_type(a->weight->type, precision_of(a, precision)), a->rows,
                         a->columns);
    }
    return carver.used;
}

size_t el_cpu_tower_size(const el_tower *tower, el_precision precision)
{
    return carve(&(el_cpu_tower){0}, tower, precision);
}

/* Only floats can have rows that are not whole groups. */
static void pack_ragged(const el_matrix *matrix, const el_affine *a)
{
    const el_type type = a->weight->type;
    const size_t whole = a->columns / EL_GROUP * EL_GROUP, stride = el_type_size(type, a->columns);
    const size_t body = el_type_size(type, whole);
    for (size_t row = 0; row < a->rows; row += EL_PANEL) {
        const uint8_t *source = a->weight->file->data + a->weight->offset + row * stride;
        uint8_t *panel = matrix->data + row * el_type_size(type, matrix->columns);
        const size_t count = el_min(EL_PANEL, a->rows - row);
        float ends[EL_PANEL][EL_GROUP] = {{0}};
        for (size_t i = 0; i < count; i++)
            memcpy(ends[i], source + i * stride + body, stride - body);
        el_pack_panel(panel, type, source, stride, count, whole);
        el_pack_panel(panel + EL_PANEL * body, type, ends, sizeof *ends, count, EL_GROUP);
    }
    el_file_release(a->weight->file, a->weight->offset, a->weight->size);
}

static void pack_task(void *context, size_t task, size_t worker)
{
    const el_cpu *cpu = context;
    const el_affine *a = &cpu->tower_shape->blocks[task / EL_TOWER_PARTS][task % EL_TOWER_PARTS];
    el_matrix *matrix = &cpu->tower->blocks[task / EL_TOWER_PARTS][task % EL_TOWER_PARTS].matrix;
    if (!matrix->data)
        return;
    matrix->format = el_matrix_plan(cpu->kernels, a->weight->type, precision_of(a, cpu->precision),
                                    a->rows, a->columns)
                         .format;
    if (a->columns % EL_GROUP)
        pack_ragged(matrix, a);
    else
        el_cpu_pack(cpu, matrix, a->weight, 0, worker);
}

static bool pack_patch_weights(const el_cpu *cpu, el_error *err)
{
    const size_t count = cpu->tower_shape->width * EL_PATCH_VALUES;
    float *weights = el_new((EL_BOTH_FRAMES + 1) * count, sizeof *weights);
    const bool ok = (weights || el_fail_memory(err)) &&
                    el_tower_read_patch_weights(weights, cpu->tower_shape, 0, err) &&
                    (cpu->tower_shape->is_siglip ||
                     el_tower_read_patch_weights(weights + count, cpu->tower_shape, 1, err));
    if (ok)
        cpu->kernels->add(weights + EL_BOTH_FRAMES * count, weights, weights + count, count);
    for (size_t i = 0; ok && i <= EL_BOTH_FRAMES; i++)
        for (size_t panel = 0; panel < el_matrix_panels(&cpu->tower->patch[i]); panel++)
            el_matrix_pack(cpu->kernels, &cpu->tower->patch[i], panel, EL_F32, weights + i * count,
                           &cpu->workers->matmul);
    free(weights);
    return ok;
}

static bool read_floats(const el_cpu_tower *tower, const el_tower *shape, el_error *err)
{
    bool ok = el_read_row(tower->patch_bias, shape->patch_bias, 0, shape->width, err) &&
              el_read_row(tower->positions, shape->positions, 0,
                          shape->position_side * shape->position_side * shape->width, err);
    for (size_t i = 0; ok && i < (shape->depth + 1) * EL_TOWER_PARTS; i++) {
        const el_affine *a = &shape->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        const el_cpu_affine *own = &tower->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        ok = !a->weight || (el_read_row(own->bias, a->bias, 0, a->rows, err) &&
                            (!own->gain || el_read_row(own->gain, a->weight, 0, a->rows, err)));
    }
    return ok;
}

bool el_cpu_tower_load(el_cpu *cpu, el_error *err)
{
    const el_tower *shape = cpu->tower_shape;
    const size_t size = el_cpu_tower_size(shape, cpu->precision);
    cpu->tower = el_new(1, sizeof *cpu->tower);
    bool ok = (cpu->tower && el_pages_alloc(&cpu->tower->weights, size)) ||
              el_fail(err, ELIGO_ERR_MEMORY, "out of memory: the vision tower needs %zu MiB",
                      el_div_up(size, 1 << 20));
    if (ok)
        carve(cpu->tower, shape, cpu->precision);
    /* The floats go first: reading them shows a file that has been cut short since it was opened.
     */
    ok = ok && read_floats(cpu->tower, shape, err) && pack_patch_weights(cpu, err);
    if (ok) {
        el_pool_run(cpu->pool, (shape->depth + 1) * EL_TOWER_PARTS, pack_task, cpu);
        return true;
    }
    el_cpu_tower_free(cpu->tower);
    cpu->tower = NULL;
    return false;
}

void el_cpu_tower_free(el_cpu_tower *tower)
{
    if (tower)
        el_pages_free(&tower->weights);
    free(tower);
}
