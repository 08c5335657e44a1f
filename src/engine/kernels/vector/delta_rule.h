/* The DeltaNet recurrence, over an instruction set's simd.h.
 *
 * A token costs one sweep of the strip, with three multiply-adds for each cell: its own update, its
 * own read-out S^T q, and the next token's S^T k. The decay is gathered in state->carry, and is
 * multiplied into the cells only when it grows small. */
#include "engine/kernels/kernels.h"

enum {
    STRIP_VECTORS = EL_DELTA_STRIP / LANES,
    CHAINS = STRIP_VECTORS < 4 ? 2 : 1 /* rows summed apart, to hide the multiplier's latency */
};

typedef enum { ONLY_RECALL, UPDATE, FADE_AND_UPDATE } sweep_kind;

typedef struct {
    const float *q, *k, *next_k;
    float fade;
    vf delta[STRIP_VECTORS];
    vf out[STRIP_VECTORS], recalled[STRIP_VECTORS];
} sweep;

INLINE void sweep_strip(el_delta_strip *state, sweep *s, sweep_kind kind)
{
    vf out[CHAINS][STRIP_VECTORS] = {{{0}}}, recalled[CHAINS][STRIP_VECTORS] = {{{0}}};
#pragma GCC unroll 2
    for (size_t first = 0; first < EL_DELTA_DIM; first += CHAINS) {
        UNROLLED (c, CHAINS) {
            const size_t i = first + c;
            const vf q = vf_set(s->q[i]), k = vf_set(s->k[i]), next_k = vf_set(s->next_k[i]);
            UNROLLED (j, STRIP_VECTORS) {
                vf cell = vf_load(&state->cells[i][j * LANES]);
                if (kind != ONLY_RECALL) {
                    cell = vf_fma(k, s->delta[j], kind == UPDATE ? cell : cell * s->fade);
                    vf_store(&state->cells[i][j * LANES], cell);
                    out[c][j] = vf_fma(q, cell, out[c][j]);
                }
                recalled[c][j] = vf_fma(next_k, cell, recalled[c][j]);
            }
        }
    }
    UNROLLED (j, STRIP_VECTORS) {
        s->out[j] = CHAINS == 1 ? out[0][j] : out[0][j] + out[CHAINS - 1][j];
        s->recalled[j] = CHAINS == 1 ? recalled[0][j] : recalled[0][j] + recalled[CHAINS - 1][j];
    }
}

static void delta_rule(void *strip, const el_delta_run *run)
{
    el_delta_strip *state = strip;
    sweep s = {.q = run->q, .k = run->k, .next_k = run->k};
    float carry = state->carry == 0 ? 1 : state->carry;
    sweep_strip(state, &s, ONLY_RECALL);
    for (size_t t = 0; t < run->count; t++) {
        const size_t at = t * EL_DELTA_DIM;
        s.q = run->q + at;
        s.k = run->k + at;
        s.next_k = t + 1 < run->count ? s.k + EL_DELTA_DIM : s.k;
        s.fade = carry * run->decay[t];
        const bool fold = !(s.fade > 0x1p-60f);
        carry = fold ? 1 : s.fade;
        const float gain = run->beta[t] / carry;
        UNROLLED (j, STRIP_VECTORS)
            s.delta[j] =
                vf_fma(s.recalled[j], vf_set(-s.fade), vf_load(run->v + at + j * LANES)) * gain;
        if (fold)
            sweep_strip(state, &s, FADE_AND_UPDATE);
        else
            sweep_strip(state, &s, UPDATE);
        UNROLLED (j, STRIP_VECTORS)
            vf_store(run->out + at + j * LANES, s.out[j] * carry);
    }
    state->carry = carry;
}
