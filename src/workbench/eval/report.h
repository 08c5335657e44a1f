/* Reports. Each is made as JSON, which the terminal's view and the page then read. */
#ifndef EV_REPORT_H
#define EV_REPORT_H

#include "app/terminal/output.h"
#include "workbench/eval/figures.h"

/* The value of --threshold, or else the decider's own threshold, or else 0.9. */
bool ev_threshold_for(double *threshold, const cli_args *args, const ev_run *run, el_error *err);

/* Writes the members of a run's report. */
bool ev_put_report(el_buffer *out, const ev_run *run, double threshold, el_error *err);
/* Parts of that report, in details.c. */
bool ev_put_confusion(el_buffer *out, const ev_run *run, el_error *err);
bool ev_put_mistakes(el_buffer *out, const ev_run *run, el_error *err);
bool ev_put_risks(el_buffer *out, const ev_run *run, el_error *err);

/* Prints a report or a comparison, and writes the page of --html. Frees `json`. */
bool ev_publish(el_buffer *json, const cli_args *args, cli_view_fn *view, el_error *err);

cli_view_fn ev_view_report, ev_view_comparison;

/* ---- What the views share ---- */

/* These write a table as tab-separated lines, with the heading first. A cell's text has no control
 * characters. `reports` points to `count` adjacent reports, as in a JSON array. */
void ev_table_of_scores(el_buffer *rows, const el_json *reports, size_t count);
void ev_table_of_groups(el_buffer *rows, const el_json *report);
void ev_table_of_mistakes(el_buffer *rows, const el_json *report, size_t max_rows,
                          size_t state_cells);
void ev_table_of_confusion(el_buffer *rows, const el_json *matrix);
void ev_table_of_parity(el_buffer *rows, const el_json *parity);

/* Writes a self-contained HTML page. */
void ev_put_page(el_buffer *out, const el_json *report);

#endif
