/* Files that are not read, known by their content, so that each is refused by name. */
#ifndef TB_FOREIGN_H
#define TB_FOREIGN_H

#include "base/utf8.h"

typedef struct {
    const char *name;   /* such as "a Parquet file" */
    const char *advice; /* for making a table of it */
} tb_foreign_format;

/* By a file's first bytes. NULL for text, and for what is not known. */
const tb_foreign_format *tb_binary_format_of(el_str start);

/* By a text's first line: HTML, XML or RTF. Otherwise NULL. */
const tb_foreign_format *tb_markup_of(el_str first_line);

/* Whether the text is mail that a model could not read as it is: a box of several messages, or one
 * with parts in base64 or quoted-printable. */
bool tb_is_encoded_mail(el_str text);

#endif
