/* The upright picture's width is resized first and its height second, with bytes in between. For a
 * picture stored on its side, that is down the stored rows first and across them second. */
#include "engine/media/resize.h"

#include <math.h>
#include <string.h>

enum { RUN = 32 }; /* bytes that the filter down the rows takes at once, so that it vectorises */

typedef struct {
    size_t first, count;
    const int16_t *weights;
} window;

/* The filter along one stored axis. An output is a weighted sum over its window. */
typedef struct {
    size_t from, to;
    el_filter filter;
    size_t max_taps;
    int bits; /* of the weights' fractions */
    window *windows;
} axis;

struct el_resizer {
    el_arena arena;
    el_orientation orientation;
    axis across, down;
    uint8_t *ring; /* the last down.max_taps rows */
    size_t stride;
    uint8_t *mixed, *line;
    size_t taken, given;
    uint8_t *out;
    el_resizer *next; /* if not NULL, it takes the picture in `out` once that is whole */
};

/* ---- Weights ---- */

static double bicubic(double x)
{
    const double a = -0.5;
    x = fabs(x);
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static double bilinear(double x)
{
    return fmax(0, 1 - fabs(x));
}

static double sinc(double x)
{
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

static double lanczos(double x)
{
    return fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
}

static const struct {
    double (*weight)(double x);
    size_t radius;
} filters[] = {
    [EL_BICUBIC] = {bicubic, 2}, [EL_BILINEAR] = {bilinear, 1}, [EL_LANCZOS] = {lanczos, 3}};

static window weigh(double *weights, const axis *a, size_t output)
{
    const double scale = (double)a->from / (double)a->to, stretch = fmax(scale, 1);
    const double centre = scale * ((double)output + 0.5);
    const double reach = (double)filters[a->filter].radius * stretch;
    const size_t first = (size_t)fmax(centre - reach + 0.5, 0);
    const size_t count = el_min((size_t)(centre + reach + 0.5), a->from) - first;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] =
            filters[a->filter].weight(((double)(first + i) - centre + 0.5) * (1 / stretch));
        sum += weights[i];
    }
    for (size_t i = 0; i < count; i++)
        weights[i] /= sum;
    return (window){first, count, NULL};
}

/* The weights get as many bits as the axis's largest leaves room for. */
static int bits_for(const axis *a, double *scratch)
{
    double largest = 0;
    for (size_t output = 0; output < a->to; output++)
        for (size_t i = weigh(scratch, a, output).count; i--;)
            largest = fmax(largest, scratch[i]);
    int bits = 0;
    while (bits < 22 && trunc(0.5 + ldexp(largest, bits + 1)) < 32768)
        bits++;
    return bits;
}

static bool make_axis(axis *a, bool mirror, el_arena *arena)
{
    const size_t from = a->from, to = a->to;
    a->max_taps = 2 * filters[a->filter].radius * el_div_up(from, to) + 2;
    a->windows = el_arena_new(arena, to, sizeof *a->windows);
    int16_t *fixed = el_arena_new(arena, to * a->max_taps, sizeof *fixed);
    double *exact = el_arena_new(arena, a->max_taps, sizeof *exact);
    if (!a->windows || !fixed || !exact)
        return false;
    a->bits = bits_for(a, exact);
    for (size_t output = 0; output < to; output++, fixed += a->max_taps) {
        const window w = weigh(exact, a, output);
        for (size_t i = 0; i < w.count; i++)
            fixed[mirror ? w.count - 1 - i : i] = (int16_t)round(ldexp(exact[i], a->bits));
        a->windows[mirror ? to - 1 - output : output] =
            (window){mirror ? from - w.first - w.count : w.first, w.count, fixed};
    }
    return true;
}

/* ---- Filtering ---- */

static inline uint8_t to_byte(int32_t sum, int bits)
{
    sum = (sum + (1 << (bits - 1))) >> bits;
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

static void filter_across(uint8_t *out, const uint8_t *row, const axis *a)
{
    if (a->from == a->to) {
        memcpy(out, row, 3 * a->to);
        return;
    }
    for (const window *w = a->windows; w < a->windows + a->to; w++) {
        const uint8_t *pixel = row + 3 * w->first;
        int32_t red = 0, green = 0, blue = 0;
        for (size_t i = 0; i < w->count; i++, pixel += 3) {
            red += w->weights[i] * pixel[0];
            green += w->weights[i] * pixel[1];
            blue += w->weights[i] * pixel[2];
        }
        *out++ = to_byte(red, a->bits);
        *out++ = to_byte(green, a->bits);
        *out++ = to_byte(blue, a->bits);
    }
}

static void filter_down(const el_resizer *r, window w)
{
    const size_t slots = r->down.max_taps, first = w.first % slots;
    const int bits = r->down.bits;
    for (size_t at = 0; at < r->stride; at += RUN) {
        int32_t sums[RUN] = {0};
        uint8_t *mixed = r->mixed + at;
        for (size_t i = 0, slot = first; i < w.count; i++, slot = slot + 1 < slots ? slot + 1 : 0) {
            const uint8_t *bytes = r->ring + slot * r->stride + at;
            for (size_t j = 0; j < RUN; j++)
                sums[j] += w.weights[i] * (int16_t)bytes[j];
        }
        for (size_t j = 0; j < RUN; j++)
            mixed[j] = to_byte(sums[j], bits);
    }
}

static void put_upright(const el_resizer *r, const uint8_t *line, size_t row)
{
    const size_t width = r->across.to, height = r->down.to;
    const size_t y = r->orientation.mirror_y ? height - 1 - row : row;
    for (size_t column = 0; column < width; column++) {
        const size_t x = r->orientation.mirror_x ? width - 1 - column : column;
        memcpy(r->out + 3 * (r->orientation.swap ? x * height + y : y * width + x),
               line + 3 * column, 3);
    }
}

void el_resizer_add(el_resizer *r, const uint8_t *rgb)
{
    uint8_t *slot = r->ring + r->taken++ % r->down.max_taps * r->stride;
    if (r->orientation.swap)
        memcpy(slot, rgb, 3 * r->across.from);
    else
        filter_across(slot, rgb, &r->across);
    for (; r->given < r->down.to; r->given++) {
        const window w = r->down.windows[r->given];
        if (w.first + w.count > r->taken)
            return;
        filter_down(r, w);
        if (r->orientation.swap)
            filter_across(r->line, r->mixed, &r->across);
        put_upright(r, r->orientation.swap ? r->line : r->mixed, r->given);
    }
    if (!r->next || r->taken < r->down.from)
        return;
    for (size_t y = 0; y < r->next->down.from; y++)
        el_resizer_add(r->next, r->out + 3 * y * r->next->across.from);
}

/* Opens one step. */
static bool open_step(el_resizer **resizer, uint8_t *out, el_raster from, el_size to,
                      el_filter filter, el_error *err)
{
    el_resizer *r = *resizer = el_new(1, sizeof *r);
    if (!r)
        return el_fail_memory(err);
    to = el_oriented(to, from.orientation);
    r->out = out;
    r->orientation = from.orientation;
    r->stride = el_round_up(3 * (from.orientation.swap ? from.size.width : to.width), RUN);
    r->across = (axis){.from = from.size.width, .to = to.width, .filter = filter};
    r->down = (axis){.from = from.size.height, .to = to.height, .filter = filter};
    if (make_axis(&r->across, from.orientation.mirror_x, &r->arena) &&
        make_axis(&r->down, from.orientation.mirror_y, &r->arena)) {
        r->ring = el_arena_new(&r->arena, r->down.max_taps, r->stride);
        r->mixed = el_arena_new(&r->arena, 1, r->stride);
        r->line = el_arena_new(&r->arena, to.width, 3);
    }
    if (r->ring && r->mixed && r->line)
        return true;
    el_resizer_close(r);
    *resizer = NULL;
    return el_fail_memory(err);
}

bool el_resizer_open(el_resizer **resizer, uint8_t *out, el_raster from,
                     const el_resizing *resizing, el_error *err)
{
    el_resizer **link = resizer;
    bool ok = true;
    for (size_t i = 0; ok && i < resizing->count; i++) {
        const el_size to = resizing->sizes[i];
        ok = open_step(link, out, from, to, resizing->filter, err);
        if (ok && i + 1 < resizing->count) {
            el_resizer *step = *link;
            step->out = el_arena_new(&step->arena, to.height, 3 * to.width);
            ok = step->out || el_fail_memory(err);
            link = &step->next;
            from = (el_raster){.size = to};
        }
    }
    if (!ok) {
        el_resizer_close(*resizer);
        *resizer = NULL;
    }
    return ok;
}

void el_resizer_close(el_resizer *resizer)
{
    if (!resizer)
        return;
    el_resizer_close(resizer->next);
    el_arena_free(&resizer->arena);
    free(resizer);
}
