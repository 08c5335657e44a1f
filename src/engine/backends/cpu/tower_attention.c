/* The tower's attention. A task takes 32 queries of one head through the keys, a block at a time,
 * so no matrix of patches by patches is ever held. */
#include <math.h>

#include "engine/backends/cpu/rope.h"
#include "engine/backends/cpu/tower.h"
#include "engine/backends/patches.h"

/* 2D RoPE: the first half of a head's pairs rotates with the patch's row, and the second with its
 * column. */
static void apply_rope(const el_tower_run *run, float *head, el_patch_place place)
{
    const size_t half = run->shape->head_dim / 2, quarter = half / 2;
    el_rope_pairs(head, head + half, 1, run->rope + place.row * half, quarter);
    el_rope_pairs(head + quarter, head + half + quarter, 1, run->rope + place.column * half,
                  quarter);
}

static void store_patch(const el_tower_run *run, size_t patch, float *qkv)
{
    const size_t width = run->shape->width, dim = run->shape->head_dim;
    const el_patch_place place = el_place_of_patch(run->shape, run->picture, patch);
    float padded[EL_MAX_HEAD_DIM] = {0};
    for (size_t at = 0; run->shape->rope_base != 0 && at < 2 * width; at += dim)
        apply_rope(run, qkv + at, place);
    memcpy(run->heads.first + patch * run->heads.stride, qkv, width * sizeof *qkv);
    for (size_t head = 0; head < run->shape->heads; head++) {
        float *stored = run->kv + (head * run->patches + patch) * el_tower_kv_stride(run);
        for (size_t is_value = 0; is_value < 2; is_value++) {
            memcpy(padded, qkv + (1 + is_value) * width + head * dim, dim * sizeof *qkv);
            run->cpu->attention->store(stored, padded, el_tower_head_size(run->shape), is_value);
        }
    }
}

void el_tower_store_qkv(const el_step *step, el_region tile, el_worker *worker)
{
    const el_tower_run *run = step->extra;
    (void)worker;
    for (size_t row = tile.row; row < tile.row + tile.rows; row++)
        store_patch(run, run->first + row, run->qkv + row * el_padded(3 * run->shape->width));
}

static void attend_task(void *context, size_t task, size_t worker)
{
    const el_tower_run *run = context;
    const size_t per_head = el_div_up(run->patches, EL_QUERIES), head = task / per_head;
    const size_t first = task % per_head * EL_QUERIES,
                 used = el_min(EL_QUERIES, run->patches - first);
    const size_t dim = run->shape->head_dim, stride = run->heads.stride;
    float *queries = run->heads.first + first * stride + head * dim;
    const size_t kv_stride = el_tower_kv_stride(run);
    const float *kv = run->kv + head * run->patches * kv_stride;
    el_attention_tile *tile = &run->cpu->workers[worker].attention;
    el_key_block block;

    tile->count = used;
    tile->dim = el_tower_head_size(run->shape);
    tile->scale = 1 / sqrtf((float)dim);
    for (size_t lane = 0; lane < used; lane++) {
        memcpy(tile->rows[lane], queries + lane * stride, dim * sizeof *queries);
        memset(tile->rows[lane] + dim, 0, (tile->dim - dim) * sizeof *queries);
        el_set_visible_keys(tile, lane, (el_key_range){.end = run->patches});
    }
    run->cpu->attention->begin(tile);
    for (block.first = 0; block.first < run->patches; block.first += EL_KEY_BLOCK) {
        block.count = el_min(EL_KEY_BLOCK, run->patches - block.first);
        for (size_t i = 0; i < block.count; i++)
            block.rows[i] = kv + (block.first + i) * kv_stride;
        run->cpu->attention->attend(tile, &block);
    }
    for (size_t lane = 0; lane < used; lane++) {
        run->cpu->kernels->scale(tile->rows[lane], tile->rows[lane], 1 / tile->sum[lane],
                                 tile->dim);
        memcpy(queries + lane * stride, tile->rows[lane], dim * sizeof *queries);
    }
}

void el_tower_attend(const el_tower_run *run)
{
    el_pool_run(run->cpu->pool, run->shape->heads * el_div_up(run->patches, EL_QUERIES),
                attend_task, (void *)run);
}
