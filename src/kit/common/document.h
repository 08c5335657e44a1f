/* JSON and YAML files, in any common encoding. "-" is standard input. */
#ifndef EL_DOCUMENT_H
#define EL_DOCUMENT_H

#include "base/encoding.h"
#include "base/json.h"

/* Reads the file as JSON text, for libeligo to parse. YAML is converted. JSON is not parsed, so
 * the caller puts its name before a later error. */
bool el_read_document_text(el_buffer *text, el_text_file *file, el_error *err);

/* Reads and parses it. `text` receives what el_read_document_text() gives, unless it is NULL. */
bool el_read_document(const el_json **root, el_buffer *text, el_text_file *file, el_arena *arena,
                      el_error *err);

#endif
