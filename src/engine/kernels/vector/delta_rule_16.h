/* The DeltaNet recurrence in blocks of tokens, as matmuls on the 16-bit numbers of pairs.h.
 *
 * Let S be the state before a block, D[t][s] the product of the decays after token s up to token t,
 * and g[t] that of all up to t. Then
 *
 *     u[t]   = beta[t] * (v[t] - g[t] S^T k[t] - sum over s <  t of D[t][s] (k[s] . k[t]) u[s])
 *     out[t] =                   g[t] S^T q[t] + sum over s <= t of D[t][s] (k[s] . q[t]) u[s]
 *     S      = g[last] S + sum over s of k[s] (D[last][s] u[s])^T        after the block
 *
 * Blocks are aligned to the prompt's start, and the state carries an unfinished one, so it does not
 * matter where a run ends. S stays in floats. Its rounded copy and the other operands keep about 12
 * bits. */
#include "engine/kernels/vector/pairs.h"
#include "engine/kernels/vector/transpose.h"

enum {
    DELTA_BLOCK = 16,
    DELTA_WORDS = EL_DELTA_DIM / 2,
    DELTA_WIDTH = 2 * LANES /* the columns of S that are worked on together */
};

/* Under these bounds no sum leaves 32 bits: a row of length 1 has elements that sum to at most
 * sqrt(128), and none is over 1. */
#define KEY_GAIN 32000.0f
#define QUERY_GAIN (KEY_GAIN * 11.3137f) /* sqrt(128) */
#define LARGEST_CELL 5800.0f
#define LARGEST_UPDATE_SUM 65000.0f

typedef struct {
    float cells[EL_DELTA_DIM][DELTA_WIDTH];
    float largest[DELTA_WIDTH]; /* magnitude in each column */
    float u[DELTA_BLOCK][DELTA_WIDTH];
} block_strip;

typedef struct {
    uint32_t keys[DELTA_BLOCK][DELTA_WORDS];
    float decayed[DELTA_BLOCK]; /* D[t][s] for the last token so far */
    float whole_decay;          /* and its g */
    uint32_t count;             /* the block's tokens so far */
    uint32_t padding[14];
    block_strip strips[];
} block_state;

/* The tokens from `first` up to `end` of a block. Each has two rows: its k, and then its q. */
typedef struct {
    uint32_t rows[2 * DELTA_BLOCK][DELTA_WORDS];
    float mix[2 * DELTA_BLOCK][DELTA_BLOCK]; /* the factors on each u[s] */
    float gain[2 * DELTA_BLOCK];             /* and on the row's product with S */
    float beta[DELTA_BLOCK];
    uint32_t key_pairs[DELTA_BLOCK / 2][EL_DELTA_DIM]; /* a word has one element of two keys */

    uint32_t columns[DELTA_WORDS][DELTA_WIDTH]; /* what the rows are multiplied by */
    float products[2 * DELTA_BLOCK][DELTA_WIDTH];
    size_t first, end;
} block_work;

INLINE void multiply_rows(block_work *w, size_t vectors, size_t base, size_t first, size_t n)
{
    const size_t row = base + first;
    vi sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = (vi){0};
#pragma GCC unroll 4
    for (size_t word = 0; word < DELTA_WORDS; word++) {
        vu columns[2];
        UNROLLED (j, vectors)
            columns[j] = vu_load(&w->columns[word][j * LANES]);
        UNROLLED (r, n) {
            const vi pair = vi_broadcast(&w->rows[row + r][word]);
            UNROLLED (j, vectors)
                sum[r][j] = vi_dot2(sum[r][j], columns[j], pair);
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, vectors)
            vf_store(&w->products[row + r][j * LANES], vf_from_int(sum[r][j]));
}

/* ---- What all columns share ---- */

INLINE void round_row(uint32_t *words, const float *x, float gain)
{
    UNROLLED (i, DELTA_WORDS / LANES)
        vu_store(words + i * LANES, pair_up(vf_load(x + 2 * i * LANES) * gain,
                                            vf_load(x + (2 * i + 1) * LANES) * gain));
}

static void take_tokens(block_state *state, block_work *w, const el_delta_run *run)
{
    for (size_t t = w->first; t < w->end; t++) {
        const float *k = run->k + (t - w->first) * EL_DELTA_DIM;
        const float *q = run->q + (t - w->first) * EL_DELTA_DIM;
        round_row(w->rows[2 * t], k, KEY_GAIN);
        round_row(w->rows[2 * t + 1], q, QUERY_GAIN);
        memcpy(state->keys[t], w->rows[2 * t], sizeof state->keys[t]);
        /* Rounding would lose a NaN, with which normalising has filled the row. */
        w->beta[t] = run->beta[t - w->first] + 0 * (*k + *q);
    }
}

static void find_factors(block_state *state, block_work *w, const el_delta_run *run)
{
    static const float unrounding[2] = {-1 / KEY_GAIN, 1 / QUERY_GAIN};
    vf decayed[DELTA_BLOCK / LANES], lane_numbers;
    for (size_t word = 0; word < DELTA_WORDS; word += LANES)
        for (size_t s = 0; s < DELTA_BLOCK; s += LANES)
            transpose_square(&w->columns[word][s], DELTA_WIDTH, &state->keys[s][word], DELTA_WORDS);
    IN_TILES(2 * (w->end - w->first), FLOAT_ROWS, multiply_rows, w, DELTA_BLOCK / LANES,
             2 * w->first);

    UNROLLED (lane, LANES)
        lane_numbers[lane] = (float)lane;
    UNROLLED (j, DELTA_BLOCK / LANES)
        decayed[j] = vf_load(state->decayed + j * LANES);
    for (size_t t = w->first; t < w->end; t++) {
        const float decay = run->decay[t - w->first];
        state->whole_decay = t ? state->whole_decay * decay : decay;
        UNROLLED (j, DELTA_BLOCK / LANES)
            decayed[j] = vf_select(lane_numbers + (float)(j * LANES) < (float)t, decayed[j] * decay,
                                   vf_set(1));
        UNROLLED (i, 2) {
            w->gain[2 * t + i] = state->whole_decay * unrounding[i];
            UNROLLED (j, DELTA_BLOCK / LANES)
                vf_store(&w->mix[2 * t + i][j * LANES],
                         vf_load(&w->products[2 * t + i][j * LANES]) * decayed[j] *
                             (unrounding[i] / KEY_GAIN));
        }
    }
    UNROLLED (j, DELTA_BLOCK / LANES)
        vf_store(state->decayed + j * LANES, decayed[j]);
}

static void pair_keys(const block_state *state, block_work *w)
{
    for (size_t s = 0; s < DELTA_BLOCK; s += 2)
        UNROLLED (i, DELTA_WORDS / LANES)
            pair_rows(&w->key_pairs[s / 2][2 * i * LANES], vu_load(&state->keys[s][i * LANES]),
                      vu_load(&state->keys[s + 1][i * LANES]));
}

/* ---- A strip of columns ---- */

INLINE void round_cells(block_work *w, const block_strip *strip, const vf scale[2])
{
    const vf gain[2] = {1.0f / scale[0], 1.0f / scale[1]};
    for (size_t word = 0; word < DELTA_WORDS; word++) {
        const size_t i = low_element_of(word);
        UNROLLED (j, 2)
            vu_store(&w->columns[word][j * LANES],
                     pair_up(vf_load(&strip->cells[i][j * LANES]) * gain[j],
                             vf_load(&strip->cells[i + LANES][j * LANES]) * gain[j]));
    }
}

/* `v` and `out` point at the strip's columns of the token w->first. */
static void answer_tokens(block_strip *strip, block_work *w, const float *v, float *out)
{
    vf scale[2];
    UNROLLED (j, 2)
        scale[j] = scale_for(vf_set(0), vf_load(strip->largest + j * LANES) / LARGEST_CELL);
    round_cells(w, strip, scale);
    IN_TILES(2 * (w->end - w->first), FLOAT_ROWS, multiply_rows, w, 2, 2 * w->first);
    for (size_t t = w->first; t < w->end; t++, v += EL_DELTA_DIM, out += EL_DELTA_DIM) {
        const float *by_k = w->mix[2 * t], *by_q = w->mix[2 * t + 1];
        vf missing[2], read[2];
        UNROLLED (j, 2) {
            missing[j] = vf_fma(vf_load(&w->products[2 * t][j * LANES]), scale[j] * w->gain[2 * t],
                                vf_load(v + j * LANES));
            read[j] = vf_load(&w->products[2 * t + 1][j * LANES]) * (scale[j] * w->gain[2 * t + 1]);
        }
        for (size_t s = 0; s < t; s++) {
            UNROLLED (j, 2) {
                const vf u = vf_load(&strip->u[s][j * LANES]);
                missing[j] = vf_fma(vf_set(by_k[s]), u, missing[j]);
                read[j] = vf_fma(vf_set(by_q[s]), u, read[j]);
            }
        }
        UNROLLED (j, 2) {
            const vf u = missing[j] * w->beta[t];
            vf_store(&strip->u[t][j * LANES], u);
            vf_store(out + j * LANES, vf_fma(vf_set(by_q[t]), u, read[j]));
        }
    }
}

typedef struct {
    uint32_t pairs[DELTA_BLOCK / 2][DELTA_WIDTH];
    vf scale[2];
    vi largest[2];
    float decay;
} block_update;

INLINE void update_cells(block_strip *strip, const block_work *w, block_update *update,
                         size_t first, size_t n)
{
    vi sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = (vi){0};
    UNROLLED (pair, DELTA_BLOCK / 2) {
        const vu low = vu_load(update->pairs[pair]), high = vu_load(update->pairs[pair] + LANES);
        UNROLLED (r, n) {
            const vi keys = vi_broadcast(&w->key_pairs[pair][first + r]);
            sum[r][0] = vi_dot2(sum[r][0], low, keys);
            sum[r][1] = vi_dot2(sum[r][1], high, keys);
        }
    }
    UNROLLED (r, n) {
        UNROLLED (j, 2) {
            float *cells = &strip->cells[first + r][j * LANES];
            const vf cell =
                vf_fma(vf_from_int(sum[r][j]), update->scale[j], vf_load(cells) * update->decay);
            vf_store(cells, cell);
            update->largest[j] = vi_max(update->largest[j], vi_magnitude(cell));
        }
    }
}

static void end_block(block_strip *strip, const block_state *state, const block_work *w)
{
    block_update update;
    update.decay = state->whole_decay;
    UNROLLED (j, 2) {
        vf u[DELTA_BLOCK];
        vf largest = vf_set(0), total = vf_set(0);
        UNROLLED (s, DELTA_BLOCK) {
            u[s] = vf_load(&strip->u[s][j * LANES]) * state->decayed[s];
            total += (vf)vi_magnitude(u[s]);
            largest = vf_max(largest, (vf)vi_magnitude(u[s]));
        }
        const vf scale = scale_for(largest / LARGEST_WORD, total / LARGEST_UPDATE_SUM);
        const vf gain = 1.0f / scale;
        UNROLLED (pair, DELTA_BLOCK / 2)
            vu_store(&update.pairs[pair][j * LANES],
                     pair_up(u[2 * pair] * gain, u[2 * pair + 1] * gain));
        update.scale[j] = scale / KEY_GAIN;
        update.largest[j] = (vi){0};
    }
    IN_TILES(EL_DELTA_DIM, FLOAT_ROWS, update_cells, strip, w, &update);
    UNROLLED (j, 2)
        vf_store(strip->largest + j * LANES, (vf)update.largest[j]);
}

static void run_columns(block_state *state, const el_delta_run *whole, size_t columns)
{
    _Alignas(64) block_work w;
    for (size_t done = 0; done < whole->count; done += w.end - w.first) {
        const size_t at = done * EL_DELTA_DIM, left = whole->count - done;
        const el_delta_run run = {.q = whole->q + at,
                                  .k = whole->k + at,
                                  .decay = whole->decay + done,
                                  .beta = whole->beta + done};
        w.first = state->count;
        w.end = left < DELTA_BLOCK - w.first ? w.first + left : DELTA_BLOCK;
        take_tokens(state, &w, &run);
        find_factors(state, &w, &run);
        if (w.end == DELTA_BLOCK)
            pair_keys(state, &w);
        for (size_t i = 0; i < columns / DELTA_WIDTH; i++) {
            answer_tokens(&state->strips[i], &w, whole->v + at + i * DELTA_WIDTH,
                          whole->out + at + i * DELTA_WIDTH);
            if (w.end == DELTA_BLOCK)
                end_block(&state->strips[i], state, &w);
        }
        state->count = (uint32_t)(w.end % DELTA_BLOCK);
    }
}

static void delta_rule_16(void *state, const el_delta_run *run)
{
    run_columns(state, run, EL_DELTA_DIM);
}

static void delta_rule_16_strip(void *state, const el_delta_run *run)
{
    run_columns(state, run, EL_DELTA_STRIP);
}

static size_t block_state_size(size_t columns)
{
    return sizeof(block_state) + columns / DELTA_WIDTH * sizeof(block_strip);
}

static void fill_delta_rule_16(el_kernels *kernels)
{
    kernels->int8_recurrence = (el_recurrence){
        .parts = 1, .state_size = block_state_size(EL_DELTA_DIM), .run = delta_rule_16};
    kernels->int8_recurrence_in_strips =
        (el_recurrence){.parts = EL_DELTA_DIM / EL_DELTA_STRIP,
                        .state_size = block_state_size(EL_DELTA_STRIP),
                        .run = delta_rule_16_strip};
}
