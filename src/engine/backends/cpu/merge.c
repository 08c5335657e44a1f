/* Packing a matrix with its LoRA merged in: weights + scale * up . down, a panel at a time.
 * `down` is lora_A, and `up` is lora_B. */
#include "engine/backends/cpu/model.h"

typedef struct {
    el_matrix down;    /* transposed, with the rank padded to whole groups */
    el_activations up; /* a panel's rows, scaled */
    float *floats;     /* EL_PANEL rows of the weights, or at first all of `down` as it is stored */
    float *all_up;     /* as it is stored */
    void *stored;      /* EL_PANEL rows of the weights, in their own type */
    float *thin;       /* EL_PANEL rows of the rank */
} merger;

static size_t carve(merger *m, void *base, const el_weight *w, size_t rank)
{
    el_carver carver = {base, 0};
    const size_t padded = el_round_up(rank, EL_GROUP);
    *m = (merger){.down = {.type = EL_F32,
                           .format = EL_ACTIVATIONS_F32,
                           .rows = w->columns,
                           .columns = padded},
                  .up.width = padded};
    m->down.data = el_carve(&carver, el_matrix_size(&m->down), 1);
    m->up.data[EL_ACTIVATIONS_F32] =
        el_carve(&carver, EL_PANEL, el_activations_stride(EL_ACTIVATIONS_F32, padded));
    m->floats = el_carve(&carver, el_max(rank, EL_PANEL) * w->columns, sizeof(float));
    m->all_up = el_carve(&carver, w->rows * rank, sizeof(float));
    m->stored = el_carve(&carver, EL_PANEL, el_type_size(w->tensor->type, w->columns));
    m->thin = el_carve(&carver, EL_PANEL * padded, sizeof(float));
    return carver.used;
}

static void pack_down(const merger *m, const el_weight *w, size_t rank)
{
    const size_t padded = m->down.columns;
    for (size_t column = 0; column < w->columns; column += EL_PANEL) {
        for (size_t i = 0; i < EL_PANEL * rank; i++)
            m->thin[i / rank * padded + i % rank] =
                m->floats[i % rank * w->columns + column + i / rank];
        el_pack_panel(m->down.data + column * padded * sizeof(float), EL_F32, m->thin,
                      padded * sizeof(float), EL_PANEL, padded);
    }
}

static bool merge(const merger *m, const el_cpu *cpu, el_matrix panel, const el_weight *w,
                  size_t worker, el_error *err)
{
    const size_t rank = cpu->shape->adapter_rank;
    el_matmul_scratch *scratch = &cpu->workers[worker].matmul;
    if (!el_read_floats(m->floats, w->lora_a, 0, rank * w->columns, err) ||
        !el_read_floats(m->all_up, w->lora_b, 0, w->rows * rank, err))
        return false;
    pack_down(m, w, rank);
    for (size_t row = 0; row < w->rows; row += EL_PANEL, panel.data += el_matrix_size(&panel)) {
        panel.rows = el_min(EL_PANEL, w->rows - row);
        for (size_t i = 0; i < panel.rows; i++) {
            for (size_t k = 0; k < rank; k++)
                m->thin[k] = m->all_up[(row + i) * rank + k] * cpu->shape->adapter_scale;
            el_activations_set(cpu->kernels, &m->up,
                               (el_region){.row = i, .rows = 1, .columns = m->up.width}, m->thin,
                               0);
        }
        if (!el_read_blocks(m->stored, w->tensor, row * w->columns, panel.rows * w->columns, err))
            return false;
        el_decode(m->floats, w->tensor->type, m->stored, panel.rows * w->columns);
        el_matmul(cpu->kernels, m->floats, w->columns, true, &m->up, &m->down, NULL,
                  (el_region){0, panel.rows, 0, w->columns}, scratch);
        el_matrix_pack(cpu->kernels, &panel, 0, EL_F32, m->floats, scratch);
    }
    return true;
}

bool el_cpu_pack_merged(const el_cpu *cpu, const el_matrix *matrix, const el_weight *w,
                        size_t worker, el_error *err)
{
    const size_t rank = cpu->shape->adapter_rank;
    el_pages pages;
    merger m;
    if (!el_pages_alloc(&pages, carve(&m, NULL, w, rank)))
        return el_fail_memory(err);
    carve(&m, pages.data, w, rank);
    const bool ok = merge(&m, cpu, *matrix, w, worker, err);
    el_pages_free(&pages);
    return ok;
}
