/* Charts as SVG, with a colour for each report. */
#ifndef CLI_CHARTS_H
#define CLI_CHARTS_H

#include "workbench/eval/report.h"

/* Appends untrusted text, escaped for HTML. */
void cli_put_escaped(el_buffer *out, el_str text);

/* A legend, and then reliability, risk against coverage, and accuracy against latency. */
void cli_put_charts(el_buffer *out, const ev_report *reports, size_t count);

#endif
