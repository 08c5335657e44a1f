/* Scores as text for people, the same in every locale. */
#ifndef EV_FIGURES_H
#define EV_FIGURES_H

#include "workbench/eval/scores.h"

/* A score such as "93.2%" or "15.3 GB"; a dash for NaN. */
void ev_put_score(el_buffer *out, ev_score score, double value);

extern const char *const ev_score_titles[EV_SCORES];

#endif
