/* The exponential, over an instruction set's simd.h. */
#ifndef EL_VECTOR_EXP_H
#define EL_VECTOR_EXP_H

#include <math.h>

/* Good to two units in the last place. It is exactly 1 at 0 and 0 from -88 down, and keeps NaN. */
INLINE vf vf_exp(vf x)
{
    x = vf_max(vf_set(-88.0f), vf_min(vf_set(88.0f), x));
    const float rounder = 0x1.8p23f + 127; /* a sum with it ends in the biased exponent */
    const vf rounded = vf_fma(x, vf_set(1.44269504f), vf_set(rounder)), whole = rounded - rounder;
    /* ln 2 in two parts, the first of which multiplies exactly. */
    const vf r = vf_fma(whole, vf_set(2.12194440e-4f), vf_fma(whole, vf_set(-0.693359375f), x));
    static const float inverse_factorial[] = {1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 0.5f, 1, 1};
    vf series = vf_set(1 / 720.0f);
    UNROLLED (i, 6)
        series = vf_fma(series, r, vf_set(inverse_factorial[i]));
    return series * vf_from_bits((vu)rounded << 23);
}

#endif
