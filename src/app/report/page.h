/* A report or a comparison as one self-contained HTML page. */
#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include "workbench/eval/verdict.h"

void cli_put_report_page(el_buffer *out, const ev_report *report);
void cli_put_comparison_page(el_buffer *out, const ev_comparison *comparison);

#endif
