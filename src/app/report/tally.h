/* How often each answer was given, for a terminal. */
#ifndef CLI_TALLY_H
#define CLI_TALLY_H

#include "workbench/batch/tally.h"

/* Appends a table with a bar for each answer's share of its column. */
void cli_put_tally(el_buffer *out, const bt_tally *tally);

#endif
