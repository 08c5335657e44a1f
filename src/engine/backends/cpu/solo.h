/* A pass in which each thread takes whole prompts through the network by itself.
 *
 * Usually the threads share each step, so that the weights come from memory once. But a small
 * network's weights stay in the cache, and its steps are so short that handing rows from core to
 * core costs a good part of them. How a pass is run never changes a result. */
#ifndef EL_CPU_SOLO_H
#define EL_CPU_SOLO_H

#include "engine/backends/cpu/model.h"

/* Whether the pass is better run that way: many short prompts that share nothing. */
bool el_suits_solo(const el_cpu *cpu, const el_pass *pass);

bool el_run_solo(el_cpu *cpu, el_pass *pass, el_error *err);

/* Frees what el_run_solo() has kept in the back end. */
void el_solo_close(el_cpu *cpu);

#endif
