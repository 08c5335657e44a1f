/* Charts as SVG, with a colour for each report. */
#ifndef EV_CHARTS_H
#define EV_CHARTS_H

#include "base/json.h"

/* Appends untrusted text, escaped for HTML. */
void ev_put_escaped(el_buffer *out, el_str text);

/* A legend, and then reliability, risk against coverage, and accuracy against latency. */
void ev_put_charts(el_buffer *out, const el_json *reports, size_t count);

#endif
