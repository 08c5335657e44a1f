#include "engine/kernels/panel.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum { WORD = 4, LINE = EL_PANEL * WORD };

/* Moves four words of four rows to their lanes. */
static inline void move_square(uint8_t *out, const uint8_t *in, size_t stride, uint32_t flip)
{
#if defined(__SSE2__)
    __m128 r[4];
    for (size_t i = 0; i < 4; i++)
        r[i] = _mm_castsi128_ps(_mm_xor_si128(_mm_loadu_si128((const void *)(in + i * stride)),
                                              _mm_set1_epi32((int)flip)));
    _MM_TRANSPOSE4_PS(r[0], r[1], r[2], r[3]);
    for (size_t i = 0; i < 4; i++)
        _mm_storeu_ps((void *)(out + i * LINE), r[i]);
#else
    uint32_t square[4][4];
    for (size_t row = 0; row < 4; row++)
        memcpy(square[row], in + row * stride, sizeof square[row]);
    for (size_t w = 0; w < 4; w++) {
        const uint32_t line[4] = {square[0][w] ^ flip, square[1][w] ^ flip, square[2][w] ^ flip,
                                  square[3][w] ^ flip};
        memcpy(out + w * LINE, line, sizeof line);
    }
#endif
}

static void move_words(uint8_t *out, const uint8_t *in, size_t stride, size_t count, size_t words,
                       uint32_t flip)
{
    const size_t squared = count == EL_PANEL ? words / 4 * 4 : 0;
    for (size_t w = 0; w < squared; w += 4)
        for (size_t row = 0; row < EL_PANEL; row += 4)
            move_square(out + w * LINE + row * WORD, in + row * stride + w * WORD, stride, flip);
    for (size_t w = squared; w < words; w++) {
        for (size_t row = 0; row < count; row++) {
            uint32_t word;
            memcpy(&word, in + row * stride + w * WORD, WORD);
            word ^= flip;
            memcpy(out + w * LINE + row * WORD, &word, WORD);
        }
    }
}

void el_pack_panel(void *panel, el_type type, const void *rows, size_t stride, size_t count,
                   size_t columns)
{
    const el_type_info *info = el_type_of(type);
    const size_t row_size = el_type_size(type, columns), words = info->bytes / WORD;
    uint8_t *out = panel;
    if (count < EL_PANEL)
        memset(out, 0, EL_PANEL * row_size);
    if (info->half_at < 0) {
        move_words(out, rows, stride, count, row_size / WORD, 0);
        return;
    }
    for (size_t at = 0; at < row_size; at += info->bytes, out += EL_PANEL * info->bytes) {
        const uint8_t *block = (const uint8_t *)rows + at;
        move_words(out, block + (info->half_at == 0 ? 2 : 0), stride, count, words,
                   type == EL_Q8_0 ? 0x80808080 : 0);
        for (size_t row = 0; row < count; row++)
            memcpy(out + words * LINE + 2 * row, block + row * stride + info->half_at, 2);
    }
}
