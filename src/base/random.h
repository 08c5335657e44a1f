/* Random numbers that are the same on every system. */
#ifndef EL_RANDOM_H
#define EL_RANDOM_H

#include <stdint.h>

/* Output `number` of SplitMix64, from that seed. No two numbers give the same. */
static inline uint64_t el_random(uint64_t seed, uint64_t number)
{
    uint64_t z = seed + number * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

#endif
