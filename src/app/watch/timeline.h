/* What `eligo watch` prints of each look: a line of JSON, or on a terminal a row with a column for
 * each question. */
#ifndef WATCH_TIMELINE_H
#define WATCH_TIMELINE_H

#include "base/buffer.h"
#include "eligo_kit.h"

/* Times are in seconds. */
typedef struct {
    size_t number; /* from 1 */
    double from, to;
    double skipped; /* since the look before */
    double lag, seconds;
    const eligo_decider *decider;
    const eligo_result *result;
    bool has_rules;
    const char *queue; /* NULL if no rule holds */
} watch_look;

void watch_put_json(el_buffer *out, const watch_look *look);

/* Writes the heading before the first look. `tenths` says whether times show tenths of a second. */
void watch_put_row(el_buffer *out, const watch_look *look, bool tenths);

#endif
