/* utf8proc decomposes and composes. The step between, ordering the combining marks, is ours: its
 * own takes quadratic time over a long run of them. */
#include "engine/text/nfc.h"

#include <utf8proc.h>

#include "base/memory.h"

enum { LONGEST_DECOMPOSITION = 8, NOT_A_FINAL_JAMO = 0x11A7 };

typedef struct {
    utf8proc_int32_t *codes;
    size_t count, capacity;
} code_points;

static bool decompose(code_points *out, el_str text)
{
    for (size_t at = 0; at < text.size;) {
        uint32_t code;
        int boundary = 0;
        at += el_max(el_utf8_decode(text.data + at, text.size - at, &code), 1);
        if (!el_reserve(&out->codes, &out->capacity, out->count + LONGEST_DECOMPOSITION,
                        sizeof *out->codes))
            return false;
        out->count +=
            (size_t)utf8proc_decompose_char((utf8proc_int32_t)code, out->codes + out->count,
                                            LONGEST_DECOMPOSITION, UTF8PROC_DECOMPOSE, &boundary);
    }
    return true;
}

static uint64_t combining_class(utf8proc_int32_t code)
{
    return (uint64_t)utf8proc_get_property(code)->combining_class;
}

static int ascending(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Sorts by class, and keeps the order within one. */
static bool sort_marks(utf8proc_int32_t *marks, size_t count)
{
    uint64_t *keys = el_new(count, sizeof *keys);
    if (!keys)
        return false;
    for (size_t i = 0; i < count; i++)
        keys[i] = combining_class(marks[i]) << 56 | (uint64_t)i << 24 | (uint64_t)marks[i];
    qsort(keys, count, sizeof *keys, ascending);
    for (size_t i = 0; i < count; i++)
        marks[i] = (utf8proc_int32_t)(keys[i] & 0xFFFFFF);
    free(keys);
    return true;
}

static bool order_marks(code_points *text)
{
    for (size_t start = 0, end; start < text->count; start = end + 1) {
        for (end = start; end < text->count && combining_class(text->codes[end]);)
            end++;
        if (end - start > 1 && !sort_marks(text->codes + start, end - start))
            return false;
    }
    return true;
}

static void compose(el_buffer *out, code_points *text)
{
    for (size_t start = 0, end; start < text->count; start = end) {
        /* Older versions of utf8proc drop U+11A7 after a syllable. It composes with nothing. */
        for (end = start + 1; end < text->count && text->codes[end] != NOT_A_FINAL_JAMO;)
            end++;
        const utf8proc_ssize_t count =
            utf8proc_normalize_utf32(text->codes + start, (utf8proc_ssize_t)(end - start),
                                     UTF8PROC_COMPOSE | UTF8PROC_STABLE);
        for (utf8proc_ssize_t i = 0; i < count; i++)
            el_put_code_point(out, (uint32_t)text->codes[start + (size_t)i]);
    }
}

static void put_decomposed(el_buffer *out, code_points *text)
{
    for (size_t i = 0; i < text->count; i++)
        el_put_code_point(out, (uint32_t)text->codes[i]);
}

/* Text whose bytes are all below `first_changed` stays as it is. */
static bool normalise(el_str *text, el_buffer *storage, unsigned char first_changed,
                      void (*put)(el_buffer *out, code_points *text), el_error *err)
{
    size_t at = 0;
    while (at < text->size && (unsigned char)text->data[at] < first_changed)
        at++;
    if (at == text->size)
        return true;

    code_points codes = {0};
    if (decompose(&codes, *text) && order_marks(&codes))
        put(storage, &codes);
    else
        storage->failed = true;
    free(codes.codes);
    *text = el_buffer_str(storage);
    return el_buffer_ok(storage, err);
}

bool el_nfc(el_str *text, el_buffer *storage, el_error *err)
{
    return normalise(text, storage, 0xCC, compose, err); /* U+0300's first byte */
}

bool el_nfd(el_str *text, el_buffer *storage, el_error *err)
{
    return normalise(text, storage, 0xC3, put_decomposed, err); /* U+00C0's */
}
