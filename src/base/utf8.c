#include "base/utf8.h"

#include <string.h>

#include "base/memory.h"

el_str el_str_of(const char *text)
{
    return (el_str){text, strlen(text)};
}

int el_str_compare(el_str a, el_str b)
{
    const size_t common = a.size < b.size ? a.size : b.size;
    const int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool el_str_equal(el_str a, el_str b)
{
    return a.size == b.size && el_str_compare(a, b) == 0;
}

bool el_str_is(el_str a, const char *text)
{
    return el_str_equal(a, el_str_of(text));
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool el_str_equal_nocase(el_str a, el_str b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (lower(a.data[i]) != lower(b.data[i]))
            return false;
    return true;
}

bool el_str_is_nocase(el_str a, const char *text)
{
    return el_str_equal_nocase(a, el_str_of(text));
}

bool el_is_listed(size_t *index, const char *list, el_str word)
{
    el_str rest = el_str_of(list);
    for (size_t i = 0; rest.size; i++) {
        if (!el_str_equal(el_str_next(&rest, ','), word))
            continue;
        if (index)
            *index = i;
        return true;
    }
    return false;
}

const char *el_find(const char *text, size_t size, const char *part, size_t part_size)
{
#if defined(_WIN32)
    for (size_t at = 0; at + part_size <= size; at++)
        if (!part_size || (text[at] == *part && memcmp(text + at, part, part_size) == 0))
            return text + at;
    return NULL;
#else
    return memmem(text, size, part, part_size);
#endif
}

bool el_str_starts(el_str a, const char *prefix)
{
    const size_t size = strlen(prefix);
    return a.size >= size && el_str_is((el_str){a.data, size}, prefix);
}

bool el_str_ends(el_str a, const char *suffix)
{
    const size_t size = strlen(suffix);
    return a.size >= size && el_str_is((el_str){a.data + a.size - size, size}, suffix);
}

bool el_str_contains(el_str a, const char *part)
{
    for (size_t i = 0; i < a.size; i++)
        if (el_str_starts((el_str){a.data + i, a.size - i}, part))
            return true;
    return false;
}

uint64_t el_hash(uint64_t hash, const void *data, size_t size)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

size_t el_utf8_decode(const char *text, size_t size, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *s = (const unsigned char *)text;
    *code = size ? s[0] : 0;
    if (size && s[0] < 0x80)
        return 1;
    if (!size || s[0] < 0xC2 || s[0] > 0xF4)
        return 0;
    size_t length = 4;
    if (s[0] < 0xE0)
        length = 2;
    else if (s[0] < 0xF0)
        length = 3;
    if (length > size)
        return 0;
    uint32_t c = s[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xC0) != 0x80)
            return 0;
        c = c << 6 | (s[i] & 0x3Fu);
    }
    if (c < smallest[length] || c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF))
        return 0;
    *code = c;
    return length;
}

size_t el_utf8_encode(char out[4], uint32_t code)
{
    static const uint32_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t length = 4;
    if (code < 0x80)
        length = 1;
    else if (code < 0x800)
        length = 2;
    else if (code < 0x10000)
        length = 3;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(lead[length] | code);
    return length;
}

size_t el_utf8_valid_size(el_str text)
{
    size_t at = 0;
    while (at < text.size) {
        uint32_t code;
        const size_t length = el_utf8_decode(text.data + at, text.size - at, &code);
        if (!length)
            break;
        at += length;
    }
    return at;
}

bool el_is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0);
}

void el_utf8_make_printable(char *text)
{
    const size_t size = strlen(text);
    for (size_t at = 0; at < size;) {
        uint32_t code;
        const size_t length = el_utf8_decode(text + at, size - at, &code);
        if (length && !el_is_control(code))
            at += length;
        else
            text[at++] = '?';
    }
}

el_str el_str_next(el_str *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    el_str item = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    const size_t taken = item.size + (found != NULL);
    *rest = (el_str){rest->data + taken, rest->size - taken};
    while (item.size && *item.data && strchr(" \t\r\n", *item.data))
        item = (el_str){item.data + 1, item.size - 1};
    while (item.size && item.data[item.size - 1] && strchr(" \t\r\n", item.data[item.size - 1]))
        item.size--;
    return item;
}

bool el_is_near(const char *typed, const char *known)
{
    const size_t a = strcspn(typed, "="), b = strlen(known);
    size_t head = 0, tail = 0;
    while (head < el_min(a, b) && typed[head] == known[head])
        head++;
    while (head + tail < el_min(a, b) && typed[a - 1 - tail] == known[b - 1 - tail])
        tail++;
    return (head == a && a >= 3) || (head + tail >= 2 && el_max(a, b) - head - tail <= 2);
}

el_str el_str_trim(el_str a)
{
    static const char blanks[][3] = {" ", "\t", "\r", "\n", "\xC2\xA0"};
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks;) {
        const size_t size = strlen(blanks[i]);
        if (el_str_starts(a, blanks[i])) {
            a = (el_str){a.data + size, a.size - size};
            i = 0;
        } else if (el_str_ends(a, blanks[i])) {
            a.size -= size;
            i = 0;
        } else {
            i++;
        }
    }
    return a;
}
