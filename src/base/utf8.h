/* String views, and UTF-8. */
#ifndef EL_UTF8_H
#define EL_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. They may hold NUL, and need not end with one. */
typedef struct {
    const char *data;
    size_t size;
} el_str;

/* The arguments for "%.*s" in a message; a long string is cut. */
#define EL_SHOW(s) (int)((s).size < 100 ? (s).size : 100), (s).data

el_str el_str_of(const char *text);
bool el_str_equal(el_str a, el_str b);
bool el_str_is(el_str a, const char *text);
/* These two ignore the case of ASCII letters. */
bool el_str_equal_nocase(el_str a, el_str b);
bool el_str_is_nocase(el_str a, const char *text);
/* Whether `word` is an item of a list such as "a, b, c". `index` gets its position, and may be
 * NULL. */
bool el_is_listed(size_t *index, const char *list, el_str word);
bool el_str_starts(el_str a, const char *prefix);
bool el_str_ends(el_str a, const char *suffix);
/* Without spaces, tabs, line ends and no-break spaces around it. */
el_str el_str_trim(el_str a);
/* Splits at the first `separator`: returns what is before it, trimmed, and leaves what follows in
 * *rest. Without a separator, it consumes everything. */
el_str el_str_next(el_str *rest, char separator);
bool el_str_contains(el_str a, const char *part);
/* As memmem(), which not every system has. */
const char *el_find(const char *text, size_t size, const char *part, size_t part_size);
/* Whether `typed`, up to any '=', could be a typo for `known`. For "did you mean" messages. */
bool el_is_near(const char *typed, const char *known);
/* Orders by bytes, which for UTF-8 is by code points. */
int el_str_compare(el_str a, el_str b);

#define EL_HASH_START UINT64_C(0xcbf29ce484222325)
/* Continues a 64-bit FNV-1a hash. It does not resist chosen collisions. */
uint64_t el_hash(uint64_t hash, const void *data, size_t size);

/* Reads one character and returns its length, or 0 if the bytes are not valid UTF-8. */
size_t el_utf8_decode(const char *text, size_t size, uint32_t *code);
/* Writes one character and returns its length. */
size_t el_utf8_encode(char out[4], uint32_t code);
/* The length of the longest valid prefix. */
size_t el_utf8_valid_size(el_str text);
/* Whether a terminal would act on the character instead of showing it. */
bool el_is_control(uint32_t code);
/* Replaces invalid bytes and control characters with '?'. */
void el_utf8_make_printable(char *text);

#endif
