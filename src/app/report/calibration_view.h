/* What `eligo calibrate` finds, on a terminal. */
#ifndef CLI_CALIBRATION_VIEW_H
#define CLI_CALIBRATION_VIEW_H

#include "workbench/eval/calibration.h"
#include "workbench/eval/cascade.h"

void cli_view_calibration(el_buffer *out, const ev_calibration *calibration);
void cli_view_cascade_plan(el_buffer *out, const ev_cascade_plan *plan);

#endif
