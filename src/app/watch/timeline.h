/* Looks as people read them: a row for each, and a column for each question. */
#ifndef WATCH_TIMELINE_H
#define WATCH_TIMELINE_H

#include "base/json.h"

typedef struct {
    const el_json *questions;
    bool tenths; /* of a second are shown */
} watch_timeline;

/* A cli_view_fn for a look's JSON. The first look brings the heading. */
void watch_put_row(el_buffer *out, const el_json *look, const void *timeline);

#endif
