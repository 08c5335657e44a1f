/* Passes over the table, which show sampled rows to the student's base and to the teacher. No row
 * is held beyond its chunk. */
#ifndef AG_SURVEY_H
#define AG_SURVEY_H

#include "workbench/agree/notebook.h"
#include "workbench/batch/asker.h"
#include "workbench/learn/base.h"
#include "workbench/table/row_mapping.h"

typedef struct {
    const char *input, *output;
    const tb_row_mapping *mapping;
    const bt_asker *teacher;
    const el_description *teacher_description;
    const ln_base *base;
    ag_notebook *notebook;
    const wb_observer *observer;
    /* Of this run */
    uint64_t asked_rows;
    double asking_seconds;
    el_error base_failure; /* the first */
} ag_survey;

/* A row of a sample. */
typedef struct {
    uint64_t number; /* among the table's rows, from 0 */
    ag_row *row;     /* NULL until it is visited, and then if it makes no request */
} ag_pick;

bool ag_count_rows(uint64_t *count, const ag_survey *survey, el_error *err);

/* Draws `count` of the table's rows, all equally likely, in the table's order. */
void ag_draw(ag_pick *picks, size_t count, uint64_t rows, uint64_t seed);

/* Gives each pick's row its features and, if `asks`, the teacher's answer, where it lacks them. The
 * picks are in the table's order. It fails if the teacher stops working. */
bool ag_visit(ag_survey *survey, ag_pick *picks, size_t count, bool asks, el_error *err);

#endif
