/* Reports on a terminal. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "workbench/eval/verdict.h"

void cli_view_report(el_buffer *out, const ev_report *report);
void cli_view_comparison(el_buffer *out, const ev_comparison *comparison);

#endif
