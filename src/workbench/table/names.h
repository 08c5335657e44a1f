/* The names of columns and options, as people type them. */
#ifndef TB_NAMES_H
#define TB_NAMES_H

#include "base/map.h"
#include "kit/common/questions.h"

/* Whether they differ only in letter case, blanks around them, and space, '-' or '_'. */
bool tb_same_name(el_str a, el_str b);

/* Appends a form of the name that is equal for those that tb_same_name() accepts. */
void tb_put_folded(el_buffer *out, el_str name);

/* Appends the text in lower case. */
void tb_put_lower(el_buffer *out, el_str text);

/* The index of the record's member with that name, or SIZE_MAX. An exact match is preferred to one
 * by tb_same_name(). */
size_t tb_index_of(const el_json *record, el_str name);
/* The same without a search, for many look-ups. Zeroed, it is empty. */
typedef struct {
    el_map exact, alike;
    el_buffer folded;
} tb_name_index;

/* The first position given for a name stays. These are false when out of memory. */
bool tb_index_name(tb_name_index *index, el_str name, size_t position);
bool tb_index_members(tb_name_index *index, const el_json *record);
bool tb_index_questions(tb_name_index *index, const eligo_questions *question_set);

/* SIZE_MAX if it has no such name, or if memory is short, which sets index->folded.failed. */
size_t tb_look_up(tb_name_index *index, el_str name);

/* Takes the first name off a list such as "a, b". A name of the index may hold commas itself. */
el_str tb_take_name(el_str *list, tb_name_index *index);
void tb_name_index_free(tb_name_index *index);

/* The value of the member that tb_index_of() finds, or NULL. */
const el_json *tb_member(const el_json *record, const char *name);

/* The index of a question, matched in the same way. */
size_t tb_question_named(const eligo_questions *question_set, el_str name);

/* The index of the option with that name for people, or else that key, or SIZE_MAX. A noul also
 * accepts 1, 0, y and n. */
size_t tb_option_named(const el_question_ref *q, el_str name);

#define TB_LEVELS_ADVICE \
    "if the labels count from 1, write the levels' own words in their place, or subtract 1"

/* Fails with a message that lists the question's options. */
bool tb_refuse_option(const el_question_ref *q, el_str name, el_error *err);

#endif
