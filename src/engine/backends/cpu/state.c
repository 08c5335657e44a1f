#include "engine/backends/cpu/state.h"

#include "engine/backends/cpu/prefix.h"

static uint8_t *state_after(const el_step *step, const el_segment *s)
{
    if (s->from)
        return el_cpu_prefix_part(step->cpu, s->from, step->index);
    const size_t size = el_state_size(step->cpu);
    const el_layout *layout = step->chunk.layout;
    return (uint8_t *)layout->states.data + layout->slots[s - layout->tree.segments] * size;
}

void *el_enter_piece(const el_step *step, const el_piece *piece, size_t offset, size_t size)
{
    const el_segment *s = piece->segment;
    uint8_t *part = state_after(step, s) + offset;
    if (piece->position == 0)
        memset(part, 0, size);
    else if (piece->position == s->position && state_after(step, s->parent) + offset != part)
        memcpy(part, state_after(step, s->parent) + offset, size);
    return part;
}

void el_leave_piece(const el_step *step, const el_piece *piece, size_t offset, size_t size)
{
    const el_segment *s = piece->segment;
    if (s->keep && piece->position + piece->count == el_segment_end(s))
        memcpy((uint8_t *)el_cpu_prefix_part(step->cpu, s->keep, step->index) + offset,
               state_after(step, s) + offset, size);
}
