#include "engine/backends/cpu/solo.h"

#include "engine/backends/cpu/rope.h"

enum {
    MAX_WEIGHT_BYTES = 24 << 20,
    MIN_ROWS_PER_THREAD = 96,
    MIN_PROMPTS_PER_THREAD =
        4, /* counted as long as the longest, so that the threads end together */
    GROUPS_BETWEEN_PAUSES = 4, /* for each thread */
    ROWS_TO_SPARE = 24         /* by which a group may pass its share, and still be one chunk */
};

/* A thread's own back end. It borrows the weights, and has a pool of one. */
struct el_soloist {
    el_cpu cpu;
    el_spare_pages spare;
    uint64_t multiply_adds;
    bool failed;
    el_error err;
};

typedef struct {
    el_cpu *cpu;
    el_span *prompts; /* each a root with all its tokens */
    size_t count, rows;
    size_t *group_ends, group_count;
    size_t groups_done;
} solo_pass;

static size_t length_of(const el_pass *pass, size_t span)
{
    size_t length = 0;
    for (; span != EL_NO_PARENT; span = pass->spans[span].parent)
        length += pass->spans[span].count;
    return length;
}

typedef struct {
    size_t rows, longest;
} extent;

static extent extent_of(const el_pass *pass)
{
    extent e = {0};
    for (size_t i = 0; i < pass->count; i++) {
        const size_t length = pass->spans[i].want ? length_of(pass, i) : 0;
        e.rows += length;
        e.longest = el_max(e.longest, length);
    }
    return e;
}

bool el_suits_solo(const el_cpu *cpu, const el_pass *pass)
{
    /* Plain C would take seconds from one pause to the next. */
    if (cpu->spare || cpu->kernels->isa == EL_ISA_SCALAR || cpu->shared_layers ||
        cpu->layers.memory.size > MAX_WEIGHT_BYTES)
        return false;
    for (size_t i = 0; i < pass->count; i++)
        if (pass->spans[i].from || pass->spans[i].keep)
            return false;
    const extent e = extent_of(pass);
    return e.rows / el_pool_size(cpu->pool) >=
           el_max(MIN_ROWS_PER_THREAD, MIN_PROMPTS_PER_THREAD * e.longest);
}

/* ---- The threads' back ends ---- */

static bool open_soloist(el_soloist *s, const el_cpu *cpu, el_error *err)
{
    s->cpu = *cpu;
    s->cpu.spare = &s->spare;
    s->cpu.scratch = (el_pages){0};
    return el_pool_open(&s->cpu.pool, 1, err) && el_cpu_reserve_scratch(&s->cpu, err);
}

static bool open_soloists(el_cpu *cpu, el_error *err)
{
    const size_t threads = el_pool_size(cpu->pool);
    if (cpu->soloists)
        return true;
    cpu->soloists = el_new(threads, sizeof *cpu->soloists);
    bool ok = cpu->soloists || el_fail_memory(err);
    for (size_t i = 0; ok && i < threads; i++)
        ok = open_soloist(&cpu->soloists[i], cpu, err);
    if (!ok)
        el_solo_close(cpu);
    return ok;
}

void el_solo_close(el_cpu *cpu)
{
    for (size_t i = 0; cpu->soloists && i < el_pool_size(cpu->pool); i++) {
        el_soloist *s = &cpu->soloists[i];
        el_pool_close(s->cpu.pool);
        el_pages_free(&s->cpu.scratch);
        for (size_t k = 0; k < EL_COUNT(s->spare.blocks); k++)
            el_pages_free(&s->spare.blocks[k]);
    }
    free(cpu->soloists);
    cpu->soloists = NULL;
}

/* ---- A pass ---- */

static void list_prompts(solo_pass *solo, const el_pass *pass, int32_t *tokens)
{
    for (size_t i = 0; i < pass->count; i++) {
        if (!pass->spans[i].want)
            continue;
        el_span *prompt = &solo->prompts[solo->count++];
        *prompt = pass->spans[i];
        prompt->tokens = tokens;
        prompt->count = length_of(pass, i);
        prompt->parent = EL_NO_PARENT;
        tokens += prompt->count;
        int32_t *end = tokens;
        for (size_t k = i; k != EL_NO_PARENT; k = pass->spans[k].parent) {
            end -= pass->spans[k].count;
            memcpy(end, pass->spans[k].tokens, pass->spans[k].count * sizeof *end);
        }
    }
}

/* Groups of about equal size, as many for each thread. */
static void cut_into_groups(solo_pass *solo)
{
    const size_t wanted = el_round_up(el_div_up(solo->rows, solo->cpu->chunk_rows - ROWS_TO_SPARE),
                                      el_pool_size(solo->cpu->pool));
    for (size_t i = 0, rows = 0; i < solo->count; i++) {
        rows += solo->prompts[i].count;
        if (i + 1 == solo->count || rows * wanted >= (solo->group_count + 1) * solo->rows)
            solo->group_ends[solo->group_count++] = i + 1;
    }
}

static void run_group(void *context, size_t task, size_t worker)
{
    const solo_pass *solo = context;
    const size_t group = solo->groups_done + task;
    el_soloist *s = &solo->cpu->soloists[worker];
    const size_t first = group ? solo->group_ends[group - 1] : 0;
    el_pass pass = {.spans = solo->prompts + first, .count = solo->group_ends[group] - first};
    s->failed = s->failed || !el_cpu_run(&s->cpu.base, &pass, &s->err);
    s->multiply_adds += pass.multiply_adds;
}

static bool run_some_groups(solo_pass *solo, el_pass *pass, el_error *err)
{
    bool ok = true;
    const size_t count = el_min(solo->group_count - solo->groups_done,
                                GROUPS_BETWEEN_PAUSES * el_pool_size(solo->cpu->pool));
    el_pool_run(solo->cpu->pool, count, run_group, solo);
    solo->groups_done += count;
    for (size_t i = 0; i < el_pool_size(solo->cpu->pool); i++) {
        el_soloist *s = &solo->cpu->soloists[i];
        if (s->failed)
            *err = s->err;
        ok = ok && !s->failed;
        pass->multiply_adds += s->multiply_adds;
        s->multiply_adds = 0;
        s->failed = false;
    }
    return ok;
}

bool el_run_solo(el_cpu *cpu, el_pass *pass, el_error *err)
{
    const extent e = extent_of(pass);
    int32_t *tokens = el_new(e.rows, sizeof *tokens);
    solo_pass solo = {.cpu = cpu,
                      .prompts = el_new(pass->count, sizeof *solo.prompts),
                      .rows = e.rows,
                      .group_ends = el_new(pass->count, sizeof *solo.group_ends)};
    /* The threads share the tables for RoPE, so those must not grow later. */
    bool ok = ((tokens && solo.prompts && solo.group_ends) || el_fail_memory(err)) &&
              el_rope_reserve(cpu, e.longest, err) && open_soloists(cpu, err);
    if (ok) {
        list_prompts(&solo, pass, tokens);
        cut_into_groups(&solo);
    }
    while (ok && solo.groups_done < solo.group_count)
        ok = run_some_groups(&solo, pass, err) && (!el_stopped(pass->stop) || el_fail_stopped(err));
    free(solo.group_ends);
    free(solo.prompts);
    free(tokens);
    return ok;
}
