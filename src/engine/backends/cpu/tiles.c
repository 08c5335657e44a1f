#include "engine/backends/cpu/tiles.h"

enum { TILES_PER_THREAD = 4 };

typedef struct {
    const el_cpu *cpu;
    el_work work;
    size_t rows, columns, tile_rows, tile_columns;
    size_t tail; /* the last columns, which go a panel at a time so that the threads end together */
} grid;

static size_t tiles_down(const grid *g)
{
    return el_div_up(g->rows, g->tile_rows);
}

static size_t tiles_before_tail(const grid *g)
{
    return el_div_up(g->columns - g->tail, g->tile_columns);
}

static size_t tile_count(const grid *g)
{
    return tiles_down(g) * (tiles_before_tail(g) + g->tail / EL_PANEL);
}

static el_region tile_of(const grid *g, size_t task)
{
    const size_t row = task % tiles_down(g) * g->tile_rows, across = task / tiles_down(g);
    const size_t rows = el_min(g->tile_rows, g->rows - row);
    const size_t body = g->columns - g->tail, column = across * g->tile_columns;
    if (column < body)
        return (el_region){row, rows, column, el_min(g->tile_columns, body - column)};
    return (el_region){row, rows, body + (across - tiles_before_tail(g)) * EL_PANEL, EL_PANEL};
}

static void tile_task(void *context, size_t task, size_t worker)
{
    const grid *g = context;
    g->work.run(g->work.context, tile_of(g, task), &g->cpu->workers[worker]);
}

void el_in_tiles(const el_cpu *cpu, size_t rows, size_t columns, size_t unit, el_work work)
{
    /* From the largest down. Fewer rows unpack the weights more often, and fewer columns fetch the
     * activations more often. */
    static const struct {
        size_t row_parts, columns;
    } cuts[] = {{1, 128}, {1, 64}, {2, 64}, {2, 32}, {4, 32}, {8, 32}, {32, 32}};
    const size_t threads = el_pool_size(cpu->pool);
    grid g = {.cpu = cpu, .work = work, .rows = rows, .columns = columns};
    for (size_t i = 0; i < EL_COUNT(cuts); i++) {
        g.tile_rows = el_round_up(el_div_up(rows, cuts[i].row_parts), EL_ROW_MULTIPLE);
        g.tile_columns = unit ? unit : cuts[i].columns;
        if (threads == 1 || tile_count(&g) >= TILES_PER_THREAD * threads)
            break;
    }
    if (!unit && threads > 1)
        g.tail =
            el_min(columns, threads / tiles_down(&g) * g.tile_columns / 2 / EL_PANEL * EL_PANEL);
    el_pool_run(cpu->pool, tile_count(&g), tile_task, &g);
}

void el_in_rows(const el_cpu *cpu, size_t rows, el_work work)
{
    const size_t few = el_div_up(rows, 2 * TILES_PER_THREAD * el_pool_size(cpu->pool));
    grid g = {.cpu = cpu,
              .work = work,
              .rows = rows,
              .columns = 1,
              .tile_rows = el_round_up(few, few > 4 ? EL_ROW_MULTIPLE : 2),
              .tile_columns = 1};
    el_pool_run(cpu->pool, tile_count(&g), tile_task, &g);
}

size_t el_next_chunk_rows(const el_cpu *cpu, size_t left)
{
    const size_t even = el_div_up(left, el_div_up(left, cpu->chunk_rows));
    return el_min(left, el_round_up(even, EL_ROW_MULTIPLE));
}
