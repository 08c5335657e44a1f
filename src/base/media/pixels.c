#include "base/media/pixels.h"

#include <math.h>

#include "base/memory.h"

/* ---- Transparency ---- */

enum { MIN_VISIBLE_ALPHA = 32, MIN_LIGHT_LEVEL = 224 };

static void survey(el_backdrop *b, const uint8_t *pixels, size_t count)
{
    b->pixels += count;
    for (const uint8_t *p = pixels; p < pixels + 4 * count; p += 4) {
        const bool is_edge = p[3] >= MIN_VISIBLE_ALPHA && p > pixels && p[-1] < MIN_VISIBLE_ALPHA;
        b->clear_pixels += p[3] < MIN_VISIBLE_ALPHA;
        b->edges += is_edge;
        b->light_edges += is_edge && el_min(el_min(p[0], p[1]), p[2]) >= MIN_LIGHT_LEVEL;
    }
}

static void composite(uint8_t *pixels, size_t count, unsigned level)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned alpha = pixels[4 * i + 3];
        for (size_t c = 0; c < 3; c++)
            pixels[3 * i + c] =
                (uint8_t)((pixels[4 * i + c] * alpha + level * (255 - alpha) + 127) / 255);
    }
}

void el_lay_over(el_backdrop *backdrop, uint8_t *pixels, size_t count)
{
    survey(backdrop, pixels, count);
    composite(pixels, count, backdrop->level);
}

/* A white window with round corners has light edges too, but few clear pixels. */
bool el_needs_grey(const el_backdrop *b)
{
    return 2 * b->light_edges > b->edges && 4 * b->clear_pixels >= b->pixels;
}

void el_flatten(uint8_t *pixels, el_size size)
{
    el_backdrop backdrop = EL_WHITE_BACKDROP;
    for (size_t y = 0; y < size.height; y++)
        survey(&backdrop, pixels + 4 * y * size.width, size.width);
    composite(pixels, size.width * size.height,
              el_needs_grey(&backdrop) ? EL_GREY_BACKDROP.level : backdrop.level);
}

/* ---- High dynamic range ----
 *
 * signal -> light, in units of the reference white -> BT.709's primaries -> highlights compressed
 * into the top quarter -> BT.1886's gamma */

enum { STEPS = 4096 };
static const double REFERENCE_WHITE_NITS = 203; /* BT.2408 */
static const float KNEE = 0.75f;

struct el_tone_map {
    float light[STEPS];       /* by the signal */
    uint8_t level[STEPS + 1]; /* by the square root of the light */
};

/* On a display of 1,000 nits, whose gamma of 1.2 is applied to each channel. */
static double hlg_nits(double signal)
{
    const double scene = signal <= 0.5
                             ? signal * signal / 3
                             : (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return 1000 * pow(scene, 1.2);
}

static double pq_nits(double signal)
{
    const double root = pow(signal, 1 / 78.84375);
    return 10000 *
           pow(fmax(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root), 1 / 0.1593017578125);
}

el_tone_map *el_tone_map_new(el_transfer transfer)
{
    el_tone_map *map = el_new(1, sizeof *map);
    for (size_t i = 0; map && i < STEPS; i++) {
        const double signal = (double)i / (STEPS - 1);
        const double nits = transfer == EL_HLG ? hlg_nits(signal) : pq_nits(signal);
        map->light[i] = (float)(nits / REFERENCE_WHITE_NITS);
        map->level[i + 1] = (uint8_t)lround(255 * pow((double)(i + 1) / STEPS, 2 / 2.4));
    }
    return map;
}

void el_tone_map_apply(const el_tone_map *map, uint8_t *pixels, size_t count)
{
    static const float to_bt709[3][3] = {{1.6605f, -0.5876f, -0.0728f},
                                         {-0.1246f, 1.1329f, -0.0083f},
                                         {-0.0182f, -0.1006f, 1.1187f}};
    for (size_t i = 0; i < count; i++) {
        float wide[3], light[3], brightest = 0, gain = 1;
        for (size_t c = 0; c < 3; c++)
            wide[c] = map->light[pixels[6 * i + 2 * c] << 4 | pixels[6 * i + 2 * c + 1] >> 4];
        for (size_t c = 0; c < 3; c++) {
            const float sum =
                to_bt709[c][0] * wide[0] + to_bt709[c][1] * wide[1] + to_bt709[c][2] * wide[2];
            light[c] = sum > 0 ? sum : 0;
            brightest = light[c] > brightest ? light[c] : brightest;
        }
        if (brightest > KNEE) { /* all three alike, which keeps the hue */
            const float over = (brightest - KNEE) / (1 - KNEE);
            gain = (KNEE + (1 - KNEE) * over / (1 + over)) / brightest;
        }
        for (size_t c = 0; c < 3; c++)
            pixels[3 * i + c] = map->level[(size_t)(sqrtf(light[c] * gain) * STEPS)];
    }
}
