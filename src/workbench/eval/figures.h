/* Numbers and scores as text for people, the same in every locale. */
#ifndef EV_FIGURES_H
#define EV_FIGURES_H

#include "workbench/eval/scores.h"

/* Returned by value, so that `ev_significant(p, 3).text` can be an argument to a format. */
typedef struct {
    char text[48];
} ev_figure;

/* A finite number, rounded to 1 to 15 significant digits and spelled as C's "g" conversion does. */
ev_figure ev_significant(double value, int digits);

/* A score such as "93.2%" or "15.3 GB"; a dash for NaN. */
void ev_put_score(el_buffer *out, ev_score score, double value);

extern const char *const ev_score_titles[EV_SCORES];

#endif
