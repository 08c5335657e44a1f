/* The names of columns and options, as people type them. */
#ifndef TB_NAMES_H
#define TB_NAMES_H

#include "protocol/request.h"

/* Whether they differ only in letter case, blanks around them, and space, '-' or '_'. */
bool tb_same_name(el_str a, el_str b);

/* Appends it in lower case. */
void tb_put_lower(el_buffer *out, el_str text);

/* The place of the record's member with that name, or else with nearly that name, or SIZE_MAX. */
size_t tb_index_of(const el_json *record, el_str name);
/* Its value, or NULL. */
const el_json *tb_member(const el_json *record, const char *name);

/* The place of a question in the same way. */
size_t tb_question_named(const el_request *question_set, el_str name);

/* "yes" or "no", an option's name, or a level's text; a level that is no text goes by its number.
 */
el_str tb_option_name(const el_question *q, size_t option);

/* The option with such a name, or with such a key, or SIZE_MAX. A noul also has 1, 0, y and n. */
size_t tb_option_named(const el_question *q, el_str name);

/* Fails with the names that there are. */
bool tb_refuse_option(const el_question *q, el_str name, el_error *err);

#endif
