/* The terminal view of `eligo watch`: a row for each look, and a column for each question. */
#ifndef WATCH_TIMELINE_H
#define WATCH_TIMELINE_H

#include "base/json.h"

typedef struct {
    const el_json *questions;
    bool tenths; /* whether times show tenths of a second */
} watch_timeline;

/* A cli_view_fn for a look's JSON. Writes the heading before the first look. */
void watch_put_row(el_buffer *out, const el_json *look, const void *timeline);

#endif
