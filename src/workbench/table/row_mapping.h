/* How a row becomes a request. */
#ifndef TB_ROW_MAPPING_H
#define TB_ROW_MAPPING_H

#include "app/commands/args.h"
#include "protocol/request.h"
#include "workbench/table/table.h"

/* --columns, --image-column, --video-column and --delimiter. */
extern const cli_flag tb_row_mapping_flags[];

typedef struct {
    el_buffer questions_json; /* empty if each row has its own */
    el_request question_set;  /* the same, parsed */

    el_str *columns; /* the state's `state_count` columns, and then those of media */
    size_t state_count, count, capacity;
    char delimiter;

    /* If not NULL, says which columns are no part of the state. */
    bool (*is_excluded)(const el_request *question_set, el_str column);
} tb_row_mapping;

/* Reads those flags and the question flags. Free the mapping even after a failure. */
bool tb_row_mapping_read(tb_row_mapping *mapping, const cli_args *args, el_error *err);
void tb_row_mapping_free(tb_row_mapping *mapping);

/* Opens a table, and checks that it has the mapping's columns. Close it even after a failure. */
bool tb_row_mapping_open(tb_table *table, const tb_row_mapping *mapping, const char *path,
                         const char *output, el_error *err);

/* A row as a request. Zeroed, it can be freed. */
typedef struct {
    eligo_request *request;
    const el_request *question_set; /* the mapping's, or `row_questions` */
    el_request row_questions;
    el_buffer state;     /* as JSON */
    uint64_t files_hash; /* of the files that the row names, if `hash_files` was set */
    bool hash_files;
} tb_request;

/* A failure of these concerns only this row. Paths are relative to the table's folder. */
bool tb_request_of_row(tb_request *out, const tb_row_mapping *mapping, const tb_table *table,
                       const tb_row *row, el_error *err);
/* From a request in JSON, whose "images" and "videos" may be paths relative to the folder of
 * `base_file`. `questions` replaces the request's own. */
bool tb_request_of_json(tb_request *out, const el_json *request, const el_json *questions,
                        const char *base_file, el_error *err);
void tb_request_free(tb_request *request);

#endif
