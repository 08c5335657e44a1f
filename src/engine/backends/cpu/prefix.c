#include "engine/backends/cpu/prefix.h"

typedef struct {
    el_prefix_state base;
    el_pages pages;
} cpu_prefix;

static size_t offset_of(const el_cpu *cpu, size_t tokens, size_t layer)
{
    const el_backbone *b = cpu->shape;
    const size_t kv_bytes = b->kv_heads * tokens * el_kv_stride(cpu) * sizeof(float);
    size_t offset = 0;
    for (size_t i = 0; i < layer; i++)
        offset += b->layers.at[i].mixer == EL_ATTENTION ? kv_bytes : el_state_size(cpu);
    return offset;
}

size_t el_cpu_prefix_size(const el_backend *backend, size_t tokens)
{
    const el_cpu *cpu = (const el_cpu *)backend;
    const size_t rows = cpu->shared_layers < cpu->shape->layers.count ? tokens : 0;
    return offset_of(cpu, tokens, cpu->shared_layers) + rows * cpu->shape->width * sizeof(float);
}

static void free_prefix(el_prefix_state *prefix)
{
    el_pages_free(&((cpu_prefix *)prefix)->pages);
    free(prefix);
}

el_prefix_state *el_cpu_prefix_new(el_backend *backend, size_t tokens)
{
    cpu_prefix *prefix = el_new(1, sizeof *prefix);
    if (!prefix || !el_pages_alloc(&prefix->pages, el_cpu_prefix_size(backend, tokens))) {
        free(prefix);
        return NULL;
    }
    prefix->base.free = free_prefix;
    prefix->base.tokens = tokens;
    return &prefix->base;
}

void *el_cpu_prefix_part(const el_cpu *cpu, const el_prefix_state *prefix, size_t layer)
{
    const cpu_prefix *impl = (const cpu_prefix *)prefix;
    return (uint8_t *)impl->pages.data + offset_of(cpu, prefix->tokens, layer);
}
