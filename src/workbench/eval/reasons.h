/* A comparison's verdict in words. */
#ifndef EV_REASONS_H
#define EV_REASONS_H

#include "workbench/eval/verdict.h"

/* Fills in the reasons of a comparison that is otherwise complete, for ev_compare(). */
bool ev_add_reasons(ev_comparison *comparison, el_error *err);

#endif
