#include "base/base64.h"

#include <string.h>

enum { INVALID, BLANK, PADDING, FIRST_DIGIT };

bool el_base64_decode(char *out, size_t *size, el_str text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t meaning[256] = {
        [' '] = BLANK,   ['\t'] = BLANK,           ['\r'] = BLANK,          ['\n'] = BLANK,
        ['='] = PADDING, ['-'] = FIRST_DIGIT + 62, ['_'] = FIRST_DIGIT + 63};
    for (uint8_t i = 0; i < 64; i++)
        meaning[(uint8_t)digits[i]] = FIRST_DIGIT + i;
    uint32_t bits = 0, count = 0;
    size_t written = 0;
    bool padded = false;
    for (size_t at = 0; at < text.size; at++) {
        const uint8_t value = meaning[(uint8_t)text.data[at]];
        padded |= value == PADDING;
        if (value == INVALID || (padded && value >= FIRST_DIGIT)) {
            *size = at;
            return false;
        }
        if (value < FIRST_DIGIT)
            continue;
        bits = bits << 6 | (uint32_t)(value - FIRST_DIGIT);
        count += 6;
        if (count >= 8) {
            count -= 8;
            out[written++] = (char)(bits >> count);
        }
    }
    *size = written;
    return true;
}

void el_put_base64(el_buffer *out, el_str bytes)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        const size_t count = el_min(3, bytes.size - at);
        uint32_t bits = 0;
        char four[] = "====";
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(unsigned char)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            four[i] = alphabet[bits >> (18 - 6 * i) & 63];
        el_put_str(out, (el_str){four, 4});
    }
}

bool el_is_data_url(el_str text)
{
    return el_str_is_nocase((el_str){text.data, el_min(text.size, strlen("data:"))}, "data:");
}

el_str el_data_url_content(el_str url)
{
    enum { MAX_HEAD_BYTES = 1024 }; /* it may hold a file's name */
    const size_t mark = strlen(";base64,");
    for (size_t at = 0; el_is_data_url(url) && at + mark <= el_min(url.size, MAX_HEAD_BYTES); at++)
        if (el_str_is_nocase((el_str){url.data + at, mark}, ";base64,"))
            return (el_str){url.data + at + mark, url.size - at - mark};
    return (el_str){0};
}
