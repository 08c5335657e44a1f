/* The recurrent state of a mixer other than attention. Tasks work on parts of it, each
 * given by its offset and size in bytes. */
#ifndef EL_CPU_STATE_H
#define EL_CPU_STATE_H

#include "engine/backends/cpu/steps.h"

/* The part as it is before the piece, to be changed in place: zero at the start of a prompt. */
void *el_enter_piece(const el_step *step, const el_piece *piece, size_t offset, size_t size);

/* Saves the part if a prefix that is kept ends with the piece. */
void el_leave_piece(const el_step *step, const el_piece *piece, size_t offset, size_t size);

#endif
