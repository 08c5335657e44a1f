#include "workbench/eval/label_mapping.h"

static bool check_column(const el_json *first, el_str name, el_error *err)
{
    return tb_index_of(first, name) != SIZE_MAX ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "there is no column \"%.*s\" to take labels from",
                   EL_SHOW(name));
}

static bool check_question(const eligo_questions *questions, ev_renaming column, el_error *err)
{
    if (!column.from.size)
        return eligo_questions_count(questions) == 1 ||
               el_fail(err, ELIGO_ERR_ARGUMENT,
                       "with several questions, write --label-column QUESTION=%.*s",
                       EL_SHOW(column.to));
    return tb_question_named(questions, column.from) != SIZE_MAX ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "--label-column names \"%.*s\", which is none of the questions; write it as "
                   "QUESTION=COLUMN",
                   EL_SHOW(column.from));
}

static bool check_answer(const eligo_questions *questions, el_str answer, el_error *err)
{
    for (size_t i = 0; i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        if (tb_option_named(&q, answer) != SIZE_MAX)
            return true;
    }
    return el_fail(err, ELIGO_ERR_ARGUMENT,
                   "--label-value gives \"%.*s\", which is no question's answer; write it as "
                   "LABEL=ANSWER, such as spam=yes",
                   EL_SHOW(answer));
}

static bool has_noul(const eligo_questions *questions)
{
    for (size_t i = 0; i < eligo_questions_count(questions); i++)
        if (eligo_questions_type(questions, i) == ELIGO_NOUL)
            return true;
    return false;
}

bool ev_check_label_mapping(const ev_label_mapping *m, const eligo_questions *questions,
                            const el_json *first, el_error *err)
{
    for (size_t i = 0; i < m->column_count; i++)
        if (!check_question(questions, m->columns[i], err) ||
            !check_column(first, m->columns[i].to, err))
            return false;
    for (size_t i = 0; i < m->value_count; i++)
        if (!check_answer(questions, m->values[i].to, err))
            return false;
    return !m->tag_column ||
           (check_column(first, el_str_of(m->tag_column), err) &&
            (has_noul(questions) ||
             el_fail(err, ELIGO_ERR_ARGUMENT, "--tag-column needs a noul for each tag")));
}

bool ev_index_label_columns(tb_name_index *index, const ev_label_mapping *m)
{
    bool ok = !m->tag_column || tb_index_name(index, el_str_of(m->tag_column), 0);
    for (size_t i = 0; ok && i < m->column_count; i++)
        ok = tb_index_name(index, m->columns[i].to, 0);
    return ok;
}

el_str ev_label_column(const ev_label_mapping *m, const el_question_ref *q)
{
    for (size_t i = 0; i < m->column_count; i++)
        if (!m->columns[i].from.size || tb_same_name(m->columns[i].from, q->id))
            return m->columns[i].to;
    return m->tag_column && q->type == ELIGO_NOUL ? el_str_of(m->tag_column) : q->id;
}

size_t ev_mapped_option(const ev_label_mapping *m, const el_question_ref *q, el_str label)
{
    size_t option = SIZE_MAX;
    for (size_t i = 0; option == SIZE_MAX && i < m->value_count; i++)
        if (tb_same_name(m->values[i].from, label))
            option = tb_option_named(q, m->values[i].to);
    return option;
}

static bool read_tag(bool *is_tagged, const eligo_questions *questions, el_str tag, el_error *err)
{
    const size_t question = tb_question_named(questions, tag);
    if (question == SIZE_MAX || eligo_questions_type(questions, question) != ELIGO_NOUL)
        return el_fail(err, ELIGO_ERR_REQUEST, "the tag \"%.*s\" is the id of no noul",
                       EL_SHOW(tag));
    is_tagged[question] = true;
    return true;
}

bool ev_read_tags(bool *is_tagged, const eligo_questions *questions, const el_json *tags,
                  el_error *err)
{
    for (size_t i = 0; i < el_json_size(tags, EL_JSON_ARRAY); i++)
        if (!ev_read_tags(is_tagged, questions, el_json_at(tags, i), err))
            return false;
    const bool is_text = tags && tags->type >= EL_JSON_INTEGER && tags->type <= EL_JSON_STRING;
    /* pandas writes a list into a cell as ['billing', 'urgent']. */
    for (const char *at = is_text ? tags->text : ""; *at; at += *at != '\0') {
        const size_t size = strcspn(at, ",;|\n[]'\"");
        const el_str tag = el_str_trim((el_str){at, size});
        if (tag.size && !read_tag(is_tagged, questions, tag, err))
            return false;
        at += size;
    }
    return true;
}
