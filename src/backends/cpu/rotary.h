/* Rotary positions. */
#ifndef EL_CPU_ROTARY_H
#define EL_CPU_ROTARY_H

#include "backends/cpu/model.h"

/* Makes the table cover the positions below `count`. */
bool el_rotary_reserve(el_cpu *cpu, size_t count, el_error *err);

/* Turns one head of a query or key. */
void el_rotate(const el_cpu *cpu, float *head, size_t position);

#endif
