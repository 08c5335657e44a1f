/* Where a table keeps its labels, and how it spells them, if not as the questions do. */
#ifndef EV_LABEL_MAPPING_H
#define EV_LABEL_MAPPING_H

#include "base/json.h"
#include "kit/common/questions.h"
#include "workbench/observer.h"
#include "workbench/table/names.h"

typedef struct {
    el_str from, to;
} ev_renaming;

/* Zeroed, a column has its question's name, and a label its option's. It owns nothing. */
typedef struct {
    const ev_renaming *columns; /* from a question's id, or from "" if there is one, to a column */
    size_t column_count;
    const ev_renaming *values; /* from a label as it is written, which may be "", to an answer */
    size_t value_count;
    const char *tag_column; /* lists the nouls that are yes, so that the others are no; or NULL */
} ev_label_mapping;

static inline bool ev_maps_labels(const ev_label_mapping *m)
{
    return m->column_count || m->value_count || m->tag_column;
}

/* Fails if it names a question, a column or an answer that there is not. */
bool ev_check_label_mapping(const ev_label_mapping *mapping, const eligo_questions *questions,
                            const el_json *first, el_error *err);

/* Adds the columns that it names, which are no part of a state. False when out of memory. */
bool ev_index_label_columns(tb_name_index *index, const ev_label_mapping *mapping);

/* The name of the column with a question's labels. */
el_str ev_label_column(const ev_label_mapping *mapping, const el_question_ref *q);

/* The option that a label is mapped to, or SIZE_MAX. */
size_t ev_mapped_option(const ev_label_mapping *mapping, const el_question_ref *q, el_str label);

/* Sets is_tagged[i] for each noul that a list such as "billing; urgent" names. */
bool ev_read_tags(bool *is_tagged, const eligo_questions *questions, const el_json *tags,
                  el_error *err);

#endif
