#include "workbench/learn/design.h"

#include <math.h>

#include "base/random.h"

/* The description of an option without examples counts as this many times the mean number that the
 * others have, up to a limit. Otherwise every example would teach the head never to choose it. */
enum { UNLABELLED_FACTOR = 4, MAX_UNLABELLED_WEIGHT = 50 };

/* ---- Folds ---- */

typedef struct {
    size_t example, label;
    uint64_t key; /* random, and one for each group */
} ticket;

static int by_key(const void *a, const void *b)
{
    const ticket *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    return (x->example > y->example) - (x->example < y->example);
}

static int by_label(const void *a, const void *b)
{
    const ticket *x = a, *y = b;
    return x->label != y->label ? (x->label > y->label) - (x->label < y->label) : by_key(a, b);
}

static size_t first_accepted(const ln_example *example)
{
    size_t option = 0;
    while (!example->accepted[option])
        option++;
    return option;
}

/* Deals the groups out in the order of their labels, so that each fold gets some of every label. */
static void deal(ln_design *d, ticket *tickets)
{
    const ln_lesson *l = d->lesson;
    for (size_t i = 0; i < l->count; i++)
        tickets[i] = (ticket){.example = i,
                              .label = first_accepted(&l->examples[i]),
                              .key = el_random(l->seed, l->examples[i].group)};
    qsort(tickets, l->count, sizeof *tickets, by_key);
    for (size_t i = 1; i < l->count; i++)
        if (tickets[i].key == tickets[i - 1].key)
            tickets[i].label = tickets[i - 1].label;
    qsort(tickets, l->count, sizeof *tickets, by_label);
    for (size_t i = 0, groups = 0; i < l->count; i++) {
        groups += i && tickets[i].key != tickets[i - 1].key;
        d->places[tickets[i].example].fold = groups % LN_FOLDS;
    }
}

/* Puts the rows from `first` on in blocks, and pads them. */
static void end_fold(ln_problem *p, ln_block *blocks, size_t first, size_t fold)
{
    p->row_count = el_round_up(p->row_count, LN_TILE_ROWS);
    for (; first < p->row_count; first += LN_BLOCK_ROWS)
        blocks[p->block_count++] = (ln_block){
            .first = first, .count = el_min(LN_BLOCK_ROWS, p->row_count - first), .fold = fold};
}

static void add_examples(ln_design *d, ln_block *blocks, float *targets, float *taught)
{
    const ln_lesson *l = d->lesson;
    ln_problem *p = &d->problem;
    for (size_t fold = 0; fold < LN_FOLDS; fold++) {
        const size_t first = p->row_count;
        for (size_t i = 0; i < l->count; i++) {
            const ln_example *e = &l->examples[i];
            if (d->places[i].fold != fold)
                continue;
            const size_t row = d->places[i].row = p->row_count++;
            d->sources[row] = &e->features;
            for (size_t k = 0; k < l->option_count; k++) {
                targets[row * p->stride + k] = e->target[k];
                if (e->target[k] > 0 || e->accepted[k])
                    taught[k] = 1;
            }
        }
        end_fold(p, blocks, first, fold);
    }
}

/* They are in no fold, so every fit has them. */
static void add_descriptions(ln_design *d, ln_block *blocks, float *targets, float *taught,
                             el_features *features)
{
    const ln_lesson *l = d->lesson;
    ln_problem *p = &d->problem;
    const size_t first = p->row_count;
    float labelled = 0;
    for (size_t k = 0; k < l->option_count; k++)
        labelled += taught[k];
    const float favoured =
        fminf(UNLABELLED_FACTOR * (float)l->count / labelled, MAX_UNLABELLED_WEIGHT);
    for (size_t k = 0; l->descriptions && k < l->option_count; k++) {
        if (!l->descriptions[k])
            continue;
        features[k].state = l->descriptions[k];
        d->sources[p->row_count] = &features[k];
        targets[p->row_count++ * p->stride + k] =
            taught[k] == 0 && l->favours_unlabelled ? favoured : 1;
        taught[k] = 1;
    }
    end_fold(p, blocks, first, LN_FOLDS);
}

/* A softmax ignores what is common to a row, so that is no part of their size. */
static void set_offsets(ln_design *d, float *offsets)
{
    const ln_lesson *l = d->lesson;
    ln_problem *p = &d->problem;
    double squares = 0;
    for (size_t i = 0; i < l->count; i++) {
        const double *start = l->examples[i].features.start;
        float *row = offsets + d->places[i].row * p->stride;
        double mean = 0;
        for (size_t k = 0; k < l->option_count; k++)
            mean += el_log_start(start[k]) / (double)l->option_count;
        for (size_t k = 0; k < l->option_count; k++) {
            row[k] = (float)(el_log_start(start[k]) - mean);
            squares += (double)row[k] * row[k];
        }
    }
    p->offsets = offsets;
    p->offset_size = fmax(sqrt(squares / (double)(l->count * l->option_count)), 0.01);
}

bool ln_design_open(ln_design *d, float *taught, const ln_lesson *l, el_pool *pool, el_error *err)
{
    const bool has_start = l->examples->features.start;
    const size_t rows = l->count + l->option_count + (size_t)(LN_FOLDS + 1) * LN_TILE_ROWS;
    const size_t stride = el_round_up(l->option_count, LN_TILE_COLUMNS);
    const size_t width = (has_start ? 2 : 1) * l->width + LN_TILE_ROWS;
    *d = (ln_design){.lesson = l};
    el_arena *arena = &d->arena;
    ln_block *blocks = el_arena_new(arena, rows / LN_BLOCK_ROWS + LN_FOLDS + 1, sizeof *blocks);
    ticket *tickets = el_arena_new(arena, l->count, sizeof *tickets);
    el_features *described = el_arena_new(arena, l->option_count, sizeof *described);
    float *targets = el_arena_new(arena, rows, stride * sizeof *targets);
    float *offsets = el_arena_new(arena, has_start ? rows : 0, stride * sizeof *offsets);
    d->places = el_arena_new(arena, l->count, sizeof *d->places);
    d->sources = el_arena_new(arena, rows, sizeof(el_features *));
    d->means = el_arena_new(arena, width, sizeof *d->means);
    d->scales = el_arena_new(arena, width, sizeof *d->scales);
    d->x = el_arena_new(arena, rows, width * sizeof *d->x);
    if (!blocks || !tickets || !described || !targets || !offsets || !d->places || !d->sources ||
        !d->means || !d->scales || !d->x)
        return el_fail_memory(err);
    d->problem = (ln_problem){.blocks = blocks,
                              .option_count = l->option_count,
                              .stride = stride,
                              .x = d->x,
                              .targets = targets,
                              .taught = taught,
                              .pool = pool};
    memset(taught, 0, l->option_count * sizeof *taught);
    deal(d, tickets);
    add_examples(d, blocks, targets, taught);
    add_descriptions(d, blocks, targets, taught, described);
    if (has_start)
        set_offsets(d, offsets);
    return true;
}

void ln_design_free(ln_design *d)
{
    el_arena_free(&d->arena);
}

/* ---- Features ---- */

static double feature_at(const ln_design *d, const el_features *f, size_t index)
{
    const size_t place = d->first_feature + index, width = d->lesson->width;
    return place < width ? f->state[place] : f->question[place - width];
}

/* A decoder has a few features that dwarf the rest, so each gets a scale of its own. A sentence
 * encoder was trained for its distances, which one scale keeps. */
static void standardise(ln_design *d)
{
    const ln_lesson *l = d->lesson;
    const size_t count = d->feature_count;
    double total = 0;
    memset(d->means, 0, count * sizeof *d->means);
    memset(d->scales, 0, count * sizeof *d->scales);
    for (const ln_example *e = l->examples; e < l->examples + l->count; e++)
        for (size_t i = 0; i < count; i++)
            d->means[i] += feature_at(d, &e->features, i) / (double)l->count;
    for (const ln_example *e = l->examples; e < l->examples + l->count; e++) {
        for (size_t i = 0; i < count; i++) {
            const double apart = feature_at(d, &e->features, i) - d->means[i];
            d->scales[i] += apart * apart / (double)l->count;
            total += apart * apart / (double)l->count;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const double squares = d->problem.offsets ? d->scales[i] * (double)count : total;
        d->scales[i] = squares > 1e-12 ? 1 / sqrt(squares) : 0;
    }
}

void ln_design_read(ln_design *d, ln_reading reading)
{
    ln_problem *p = &d->problem;
    d->first_feature = reading == LN_QUESTION ? d->lesson->width : 0;
    d->feature_count = (reading == LN_BOTH ? 2 : 1) * d->lesson->width;
    p->width = el_round_up(d->feature_count + 1, LN_TILE_ROWS);
    standardise(d);
    memset(d->x, 0, p->row_count * p->width * sizeof *d->x);
    for (size_t row = 0; row < p->row_count; row++) {
        float *x = d->x + row * p->width;
        if (!d->sources[row])
            continue;
        for (size_t i = 0; i < d->feature_count; i++)
            x[i] = (float)((feature_at(d, d->sources[row], i) - d->means[i]) * d->scales[i]);
        x[d->feature_count] = 1;
    }
}

void ln_design_head(el_learned_head *head, const ln_design *d, const double *parameters,
                    double temperature)
{
    const ln_problem *p = &d->problem;
    const size_t options = p->option_count;
    memset(head->weights, 0, (p->offsets ? 2 : 1) * d->lesson->width * options * sizeof(float));
    for (size_t k = 0; k < options; k++) {
        double bias = parameters[d->feature_count * p->stride + k] / temperature;
        for (size_t i = 0; i < d->feature_count; i++) {
            const float weight =
                (float)(parameters[i * p->stride + k] * d->scales[i] / temperature);
            head->weights[(d->first_feature + i) * options + k] = weight;
            bias -= weight * d->means[i];
        }
        head->bias[k] = (float)bias;
    }
    head->reliance = (float)(ln_reliance_of(p, parameters) / temperature);
}
