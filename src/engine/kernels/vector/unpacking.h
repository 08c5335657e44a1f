/* What the unpacking of every type is made of. It is part of unpack.h. */
#ifndef EL_UNPACKING_H
#define EL_UNPACKING_H

#include "engine/kernels/kernels.h"

typedef struct {
    const uint8_t *block;
    size_t lane;
    el_coded_group *out;
    uint32_t lift; /* in every byte */
} unpacking;

#define BYTES(value) (0x01010101u * (value))

INLINE vu word(const unpacking *u, size_t index)
{
    return vu_load(u->block + (index * EL_PANEL + u->lane) * 4);
}

/* The 16-bit scale that follows a block's `words`. */
INLINE vf lone_half(const unpacking *u, size_t words)
{
    return vf_load_f16(u->block + words * EL_PANEL * 4 + u->lane * 2);
}

/* Bits of byte `index` of the field that starts at word `field`. */
INLINE vu field_bits(const unpacking *u, size_t field, size_t index, size_t shift, uint32_t mask)
{
    return word(u, field + index / 4) >> (index % 4 * 8 + shift) & mask;
}

INLINE vf as_float(vu small)
{
    return vf_from_int((vi)small);
}

/* Moves four bits to the lowest bits of four bytes. */
INLINE vu spread(vu nibble)
{
    return (nibble | nibble << 7 | nibble << 14 | nibble << 21) & BYTES(1);
}

INLINE void set_codes(const unpacking *u, size_t group, size_t step, vu codes)
{
    vu_store(&u->out[group].codes[step][u->lane], codes + u->lift);
}

INLINE void set_scale(const unpacking *u, size_t group, size_t half, vf scale)
{
    vf_store(&u->out[group].scale[half][u->lane], scale);
}

INLINE void set_minimum(const unpacking *u, size_t group, size_t half, vf minimum)
{
    vf_store(&u->out[group].minimum[half][u->lane], minimum);
}

#endif
