/* How a row becomes a request. */
#ifndef TB_ROW_MAPPING_H
#define TB_ROW_MAPPING_H

#include "kit/common/questions.h"
#include "workbench/table/table.h"

/* Settings, which belong to the caller. Zeroed, each row is a whole request. */
typedef struct {
    eligo_questions *question_set; /* NULL if each row has its own */

    el_str *columns; /* the state's `state_count` columns, and then those of media */
    size_t state_count, count, capacity;
    char delimiter; /* 0 to find it */

    /* If not NULL, says which columns are no part of the state. */
    bool (*is_excluded)(const eligo_questions *question_set, el_str column);
} tb_row_mapping;

/* Opens a table, and checks that it has the mapping's columns. Close it even after a failure. */
bool tb_row_mapping_open(tb_table *table, const tb_row_mapping *mapping, const char *path,
                         const char *output, wb_observer observer, el_error *err);

/* A row as a request. Zeroed, it can be freed. */
typedef struct {
    eligo_request *request;
    const el_json *state; /* NULL for null. It may point into the row */
    el_arena arena;
    uint64_t files_hash; /* of the files that the row names, if `hash_files` was set */
    bool hash_files;
} tb_request;

/* A failure of these concerns only this row. Paths are relative to the table's folder. */
bool tb_request_of_row(tb_request *out, const tb_row_mapping *mapping, const tb_table *table,
                       const tb_row *row, el_error *err);
/* From a request in JSON, whose "images" and "videos" may be paths relative to the folder of
 * `base_file`. Its questions are `shared` if that is not NULL, and otherwise `questions`. */
bool tb_request_of_json(tb_request *out, const el_json *request, const eligo_questions *shared,
                        const el_json *questions, const char *base_file, el_error *err);
void tb_request_free(tb_request *request);

#endif
