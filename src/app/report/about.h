/* The parts of a page that say what was measured, and what its measures mean. */
#ifndef CLI_ABOUT_H
#define CLI_ABOUT_H

#include "workbench/eval/report.h"

/* The date, the decider and the questions' words. */
void cli_put_provenance(el_buffer *out, const ev_report *report);

void cli_put_glossary(el_buffer *out);

#endif
