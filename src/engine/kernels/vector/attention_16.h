/* Attention in 16-bit integers, laid out as in attention.h. Every head is scaled so that no
 * sum can leave 32 bits, which still keeps 12 bits or more of each number: a half float has 11.
 *
 * A stored row is the key's words, the
 * value's words, and the two scales. */
#include "engine/kernels/vector/pairs.h"
#include "engine/kernels/vector/softmax.h"

#define LONGEST_KEY 46000.0f /* a dot product of two stays below 2^31 */
#define LARGEST_VALUE 8191.0f
#define LARGEST_WEIGHT_SUM 260000.0f /* times the largest value, it stays below 2^31 */

INLINE vf vf_sqrt(vf x)
{
    UNROLLED (lane, LANES)
        x[lane] = sqrtf(x[lane]);
    return x;
}

static void store_head_16(float *row, const float *head, size_t dim, bool is_value)
{
    vi largest = {0};
    vf squares = vf_set(0);
    for (size_t i = 0; i < dim; i += LANES) {
        largest = vi_max(largest, vi_magnitude(vf_load(head + i)));
        squares = vf_fma(vf_load(head + i), vf_load(head + i), squares);
    }
    const float top = el_float_from_bits((uint32_t)vi_largest(largest));
    const float least =
        is_value ? top * (1 / LARGEST_VALUE) : sqrtf(vf_sum(squares)) * (1 / LONGEST_KEY);
    const vf scale = scale_for(vf_set(top * (1 / LARGEST_WORD)), vf_set(least)),
             gain = 1.0f / scale;
    row[dim + is_value] = scale[0];
    for (size_t i = 0; i < dim; i += 2 * LANES)
        vu_store(row + (is_value * dim + i) / 2,
                 pair_up(vf_load(head + i) * gain, vf_load(head + i + LANES) * gain));
}

INLINE void round_queries(el_attention_tile *tile, size_t dim, size_t lane)
{
    vi largest = {0};
    vf squares = vf_set(0);
    for (size_t i = 0; i < dim; i++) {
        const vf x = vf_load(&tile->query[i][lane]);
        largest = vi_max(largest, vi_magnitude(x));
        squares = vf_fma(x, x, squares);
    }
    const vf scale = scale_for((vf)largest / LARGEST_WORD, vf_sqrt(squares) / LONGEST_KEY);
    const vf gain = 1.0f / scale;
    vf_store(&tile->query_scale[lane], scale * (tile->scale * (float)M_LOG2E));
    for (size_t word = 0; word < dim / 2; word++) {
        const size_t i = low_element_of(word);
        vu_store(&tile->query_pairs[word][lane],
                 pair_up(vf_load(&tile->query[i][lane]) * gain,
                         vf_load(&tile->query[i + LANES][lane]) * gain));
    }
}

static void begin_queries_16(el_attention_tile *tile)
{
    begin_softmax(tile);
    for (size_t lane = 0; lane < tile->count; lane += LANES)
        round_queries(tile, tile->dim, lane);
}

/* The scores still lack their queries' scales. */
INLINE void score_pairs(el_attention_tile *tile, const el_key_block *keys, size_t lane,
                        size_t vectors, size_t first, size_t n)
{
    const size_t dim = tile->dim;
    const float *rows[FLOAT_ROWS];
    vi sum[FLOAT_ROWS][2];
    UNROLLED (r, n) {
        rows[r] = keys->rows[first + r];
        sum[r][0] = sum[r][1] = (vi){0};
    }
    for (size_t line = 0; line < dim / 2; line += 16) {
        /* What the next tile needs, and this one's values. */
        UNROLLED (r, n) {
            __builtin_prefetch(keys->rows[first + r + n < keys->count ? first + r + n : 0] + line);
            __builtin_prefetch(rows[r] + dim / 2 + line, 0, 2);
        }
        for (size_t word = line; word < line + 16; word++) {
            vu queries[2];
            UNROLLED (j, vectors)
                queries[j] = vu_load(&tile->query_pairs[word][lane + j * LANES]);
            UNROLLED (r, n) {
                const vi key = vi_broadcast(rows[r] + word);
                UNROLLED (j, vectors)
                    sum[r][j] = vi_dot2(sum[r][j], queries[j], key);
            }
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, vectors)
            vf_store(&tile->weight[first + r][lane + j * LANES],
                     vf_from_int(sum[r][j]) * rows[r][dim]);
}

/* 2^x for x up to about 0, good to 3e-6, which is finer than the weights are rounded. It is exactly
 * 1 at 0 and 0 from -127 down, and keeps NaN. */
INLINE vf rough_exp2(vf x)
{
    static const float terms[] = {0.0559064677f, 0.240240988f, 0.693124189f, 1};
    const float rounder = 0x1.8p23f + 127; /* a sum with it ends in the biased exponent */
    x = vf_max(vf_set(-127), x);
    const vf whole = x + rounder, r = x - (whole - rounder);
    vf series = vf_set(0.0095828558f);
    UNROLLED (i, 4)
        series = vf_fma(series, r, vf_set(terms[i]));
    return series * vf_from_bits((vu)whole << 23);
}

/* Turns scores into weights, takes the values' scales into those, and rounds the weights of two
 * keys into a word. Here tile->max is a power of two's exponent. */
INLINE void weigh_and_round(el_attention_tile *tile, const el_key_block *keys, size_t lane)
{
    const size_t count = keys->count, dim = tile->dim;
    const vf query_scale = vf_load(&tile->query_scale[lane]), earlier = vf_load(&tile->max[lane]);
    const vf max = vf_max(earlier, mask_scores(tile, keys, lane) * query_scale);
    const vf fade = rough_exp2(earlier - max);
    vf sum = vf_set(0), largest = vf_set(0), scaled_sum = vf_set(0);
    for (size_t k = 0; k < count; k++) {
        const vf weight = rough_exp2(vf_load(&tile->weight[k][lane]) * query_scale - max);
        const vf scaled = weight * keys->rows[k][dim + 1];
        vf_store(&tile->weight[k][lane], scaled);
        sum += weight;
        largest = vf_max(largest, scaled);
        scaled_sum += scaled;
    }
    vf_store(&tile->max[lane], max);
    vf_store(&tile->fade[lane], fade);
    vf_store(&tile->sum[lane], vf_fma(vf_load(&tile->sum[lane]), fade, sum));
    if (count % 2)
        vf_store(&tile->weight[count][lane], vf_set(0));
    const vf scale = scale_for(largest / LARGEST_WORD, scaled_sum / LARGEST_WEIGHT_SUM);
    const vf gain = 1.0f / scale;
    vf_store(&tile->weight_scale[lane], scale);
    for (size_t k = 0; k < count; k += 2)
        vu_store(&tile->weight_pairs[k / 2][lane],
                 pair_up(vf_load(&tile->weight[k][lane]) * gain,
                         vf_load(&tile->weight[k + 1][lane]) * gain));
}

/* Regroups a run of the values, so that a word holds one element of two keys. */
INLINE void pair_values(el_attention_tile *tile, const el_key_block *keys, size_t at)
{
    const size_t count = keys->count, word = (tile->dim + at) / 2;
    for (size_t k = 0; k < count; k += 2) {
        const vu even = vu_load(keys->rows[k] + word);
        const vu odd = vu_load(keys->rows[k + 1 < count ? k + 1 : k] + word);
        pair_rows(tile->value_pairs[k / 2], even, odd);
    }
}

INLINE void mix_pairs(el_attention_tile *tile, size_t pairs, size_t at, size_t first, size_t n)
{
    vi sum[FLOAT_ROWS][2];
    UNROLLED (r, n)
        sum[r][0] = sum[r][1] = (vi){0};
    for (size_t k = 0; k < pairs; k++) {
        const vu low = vu_load(tile->value_pairs[k]), high = vu_load(tile->value_pairs[k] + LANES);
        UNROLLED (r, n) {
            const vi weights = vi_broadcast(&tile->weight_pairs[k][first + r]);
            sum[r][0] = vi_dot2(sum[r][0], low, weights);
            sum[r][1] = vi_dot2(sum[r][1], high, weights);
        }
    }
    UNROLLED (r, n) {
        UNROLLED (j, 2) {
            float *out = &tile->rows[first + r][at + j * LANES];
            vf_store(out, vf_fma(vf_from_int(sum[r][j]), vf_set(tile->weight_scale[first + r]),
                                 vf_load(out) * tile->fade[first + r]));
        }
    }
}

static void attend_16(el_attention_tile *tile, const el_key_block *keys)
{
    SCORE_ALL(score_pairs, tile, keys);
    for (size_t lane = 0; lane < tile->count; lane += LANES)
        weigh_and_round(tile, keys, lane);
    for (size_t at = 0; at < tile->dim; at += 2 * LANES) {
        pair_values(tile, keys, at);
        IN_TILES(tile->count, FLOAT_ROWS, mix_pairs, tile, (keys->count + 1) / 2, at);
    }
}

static void fill_attention_16(el_kernels *kernels)
{
    kernels->int8_attention = (el_attention){.floats_per_dim = 1,
                                             .store = store_head_16,
                                             .begin = begin_queries_16,
                                             .attend = attend_16};
}
