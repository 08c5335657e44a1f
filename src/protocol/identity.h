/* What a decider's answers depend on. Whatever is bound to a decider, such as a calibration or an
 * unfinished run, goes by this one list. A device or an instruction set only changes rounding, and
 * a name changes nothing, so they are not on it. */
#ifndef EL_IDENTITY_H
#define EL_IDENTITY_H

#include "protocol/description.h"

/* Equal for deciders that give the same answers. Files store it, so it must never change for a
 * decider that a release could run. */
uint64_t el_identity(const el_description *d);

/* Writes the name and those parts as a JSON object, for el_description_of_json() to read. */
void el_put_identity(el_buffer *out, const el_description *d);

/* Fails with the first part in which `actual` differs from `wanted`, as in: the precision f32, and
 * NAME has "int8". With `coarse`, it compares only the fingerprint, the family and the readout, and
 * only where `wanted` has them. That is what version 1 of a calibration means. */
bool el_check_identity(const el_description *wanted, const el_description *actual, bool coarse,
                       el_error *err);

/* The fingerprint of a decider that combines d->inner, with these settings of its own. It is coarse
 * in the same way. */
uint64_t el_fingerprint_over(const el_description *d, el_str settings);

#endif
