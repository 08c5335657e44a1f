/* The yardstick for the matmuls: their innermost instruction, with nothing to load or store.
 * Define PEAK_STEP(sum, weights, activations) first, and PEAK_PRODUCTS, how many it does in a lane.
 */
#if defined(__x86_64__)
#define IN_REGISTER(value) __asm__ volatile("" : "+x"(value))
#else
#define IN_REGISTER(value) __asm__ volatile("" : "+w"(value))
#endif

static size_t peak(size_t rounds)
{
    enum { SUMS = 12 }; /* enough to hide the latency */
    vi sum[SUMS] = {{0}}, activations = 0x01020304 + (vi){0};
    vu weights = 0x05060708u + (vu){0};
    for (size_t round = 0; round < rounds; round++) {
        UNROLLED (i, SUMS) {
            IN_REGISTER(activations);
            sum[i] = PEAK_STEP(sum[i], weights, activations);
            IN_REGISTER(sum[i]);
        }
    }
    return rounds * SUMS * LANES * PEAK_PRODUCTS;
}
