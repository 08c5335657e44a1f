/* Detects a text file's encoding, and converts it to UTF-8. */
#ifndef EL_ENCODING_H
#define EL_ENCODING_H

#include "base/file.h"

/* Appends a file's text as UTF-8 without a byte-order mark (BOM). The file is UTF-8, UTF-16, UTF-32
 * with a BOM, or else Windows-1252. Invalid text fails with ELIGO_ERR_REQUEST and its byte
 * offset. */
bool el_decode_text(el_buffer *out, el_str bytes, el_error *err);

typedef struct {
    size_t unit; /* bytes per code unit */
    bool big_endian;
    size_t mark; /* bytes of the BOM, which are skipped */
} el_encoding;

/* The two steps of el_decode_text(). Detection needs only the file's first four bytes. */
el_encoding el_encoding_of(el_str bytes);
bool el_decode_as(el_buffer *out, el_str bytes, el_encoding encoding, el_error *err);

/* For a line that el_decode_as() refuses: each invalid code unit and each NUL becomes U+FFFD. */
bool el_decode_damaged(el_buffer *out, el_str bytes, el_encoding encoding, el_error *err);

/* The code unit at byte offset `at`, or UINT32_MAX if the bytes run out. */
uint32_t el_unit_at(el_str bytes, size_t at, el_encoding encoding);

/* Whether el_decode_as() takes these bytes for Windows-1252, which deserves a notice. */
bool el_is_legacy_text(el_str bytes, el_encoding encoding);

/* Converts a stream to UTF-8 from an encoding that the user has named. */
typedef struct el_converter el_converter;

bool el_converter_open(el_converter **converter, const char *encoding, el_error *err);
/* Appends the next piece, which is empty at the end. A byte that is invalid in the encoding becomes
 * 0xFF, which is invalid in UTF-8 too. */
void el_converter_add(el_converter *converter, el_buffer *out, el_str bytes);
void el_converter_close(el_converter *converter);

typedef struct {
    const char *path;     /* "-" for standard input */
    const char *encoding; /* a name for iconv, or NULL. A byte-order mark overrules it */
    bool is_legacy;       /* set by reading it: it was taken for Windows-1252 */
} el_text_file;

/* A format for the file's name. */
#define EL_LEGACY_NOTICE \
    "%s is not Unicode, and is read as Windows-1252; if that is wrong, save it as UTF-8"

/* el_decode_text() for a file. Messages start with its name. */
bool el_read_text(el_buffer *out, el_text_file *file, size_t limit, el_error *err);

#endif
