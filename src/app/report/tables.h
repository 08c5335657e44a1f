/* A report's tables, for the terminal and the page alike. Each is written as tab-separated lines,
 * with the heading first, or as nothing if it has no rows. A cell has no control characters. */
#ifndef CLI_TABLES_H
#define CLI_TABLES_H

#include "workbench/eval/verdict.h"

/* A column for each report. */
void cli_table_of_scores(el_buffer *rows, const ev_report *reports, size_t count);
void cli_table_of_groups(el_buffer *rows, const ev_report *report);
void cli_table_of_mistakes(el_buffer *rows, const ev_report *report, size_t max_rows,
                           size_t state_cells);
void cli_table_of_confusion(el_buffer *rows, const ev_matrix *matrix);

/* Of a question's options, or if there are more than `max_rows`, of those with the lowest F1. */
void cli_table_of_options(el_buffer *rows, const ev_matrix *matrix, size_t max_rows);
void cli_table_of_confused_pairs(el_buffer *rows, const ev_matrix *matrix, size_t max_rows);
void cli_table_of_tags(el_buffer *rows, const ev_report *report);
void cli_table_of_thresholds(el_buffer *rows, const ev_report *report);
void cli_table_of_parity(el_buffer *rows, const ev_comparison *comparison);

#endif
