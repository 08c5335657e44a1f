/* The names of columns and options, as people type them. */
#ifndef TB_NAMES_H
#define TB_NAMES_H

#include "kit/common/questions.h"

/* Whether they differ only in letter case, blanks around them, and space, '-' or '_'. */
bool tb_same_name(el_str a, el_str b);

/* Appends the text in lower case. */
void tb_put_lower(el_buffer *out, el_str text);

/* The index of the record's member with that name, or SIZE_MAX. An exact match is preferred to one
 * by tb_same_name(). */
size_t tb_index_of(const el_json *record, el_str name);
/* That member's value, or NULL. */
const el_json *tb_member(const el_json *record, const char *name);

/* The index of a question, matched in the same way. */
size_t tb_question_named(const eligo_questions *question_set, el_str name);

/* The index of the option with that name for people, or else that key, or SIZE_MAX. A noul also
 * accepts 1, 0, y and n. */
size_t tb_option_named(const el_question_ref *q, el_str name);

/* Fails with a message that lists the question's options. */
bool tb_refuse_option(const el_question_ref *q, el_str name, el_error *err);

#endif
