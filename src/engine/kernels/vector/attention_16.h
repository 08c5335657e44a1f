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
    const float least = is_value ? top / LARGEST_VALUE : sqrtf(vf_sum(squares)) / LONGEST_KEY;
    const vf scale = scale_for(vf_set(top / LARGEST_WORD), vf_set(least)), gain = 1.0f / scale;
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
    vf_store(&tile->query_scale[lane], scale);
    for (size_t word = 0; word < dim / 2; word++) {
        const size_t i = low_element_of(word);
        vu_store(&tile->query_pairs[word][lane],
                 pair_up(vf_load(&tile->query[i][lane]) * gain,
                         vf_load(&tile->query[i + LANES][lane]) * gain));
    }
}

INLINE void score_pairs(el_attention_tile *tile, const el_key_block *keys, size_t lane,
                        size_t first, size_t n)
{
    const size_t dim = keys->dim;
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
            const vu low = vu_load(&tile->query_pairs[word][lane]);
            const vu high = vu_load(&tile->query_pairs[word][lane + LANES]);
            UNROLLED (r, n) {
                const vi key = vi_broadcast(rows[r] + word);
                sum[r][0] = vi_dot2(sum[r][0], low, key);
                sum[r][1] = vi_dot2(sum[r][1], high, key);
            }
        }
    }
    UNROLLED (r, n)
        UNROLLED (j, 2)
            vf_store(&tile->weight[first + r][lane + j * LANES],
                     vf_from_int(sum[r][j]) * rows[r][dim] *
                         vf_load(&tile->query_scale[lane + j * LANES]));
}

/* Takes the values' scales into the weights, and rounds those of two keys into a word. */
INLINE void round_weights(el_attention_tile *tile, const el_key_block *keys, size_t lane)
{
    const size_t count = keys->count, dim = keys->dim;
    vf largest = vf_set(0), sum = vf_set(0);
    for (size_t k = 0; k < count; k++) {
        const vf weight = vf_load(&tile->weight[k][lane]) * keys->rows[k][dim + 1];
        vf_store(&tile->weight[k][lane], weight);
        largest = vf_max(largest, weight);
        sum += weight;
    }
    if (count % 2)
        vf_store(&tile->weight[count][lane], vf_set(0));
    const vf scale = scale_for(largest / LARGEST_WORD, sum / LARGEST_WEIGHT_SUM);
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
    const size_t count = keys->count, word = (keys->dim + at) / 2;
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
            float *out = &tile->out[first + r][at + j * LANES];
            vf_store(out, vf_fma(vf_from_int(sum[r][j]), vf_set(tile->weight_scale[first + r]),
                                 vf_load(out) * tile->fade[first + r]));
        }
    }
}

static void attend_16(el_attention_tile *tile, const el_key_block *keys)
{
    for (size_t lane = 0; !keys->continues && lane < EL_QUERIES; lane += LANES)
        round_queries(tile, keys->dim, lane);
    for (size_t lane = 0; lane < EL_QUERIES; lane += 2 * LANES)
        IN_TILES(keys->count, FLOAT_ROWS, score_pairs, tile, keys, lane);
    weigh_keys(tile, keys);
    for (size_t lane = 0; lane < EL_QUERIES; lane += LANES)
        round_weights(tile, keys, lane);
    for (size_t at = 0; at < keys->dim; at += 2 * LANES) {
        pair_values(tile, keys, at);
        IN_TILES(EL_QUERIES, FLOAT_ROWS, mix_pairs, tile, (keys->count + 1) / 2, at);
    }
}

static void fill_attention_16(el_kernels *kernels)
{
    kernels->int8_attention = (el_attention){1, store_head_16, attend_16};
}
