/* test_forward FOLDER: the golden checkpoint's text cases, on each instruction set that is there.
 */
#include <math.h>

#include "engine/backends/cpu/cpu.h"

#include "check.h" /* last, since it has a global `err` */

enum { MAX_SIZE = 1024 };

static double error_of(const el_backbone *b, el_cpu_settings settings, const el_json *given)
{
    const el_json *ids = el_json_get(given, "input_ids"),
                  *wanted = el_json_get(given, "final_hidden");
    const el_str mode = el_json_str(el_json_get(given, "attention_mode"));
    int32_t tokens[MAX_SIZE];
    float hidden[MAX_SIZE];
    uint64_t block = 0;
    double number, error = 0;
    el_backend *backend;
    CHECK(ids && ids->count <= MAX_SIZE && wanted && wanted->count == b->width);
    for (size_t i = 0; i < ids->count && el_json_double(&ids->items[i], &number); i++)
        tokens[i] = (int32_t)number;
    settings.mask = el_str_is(mode, "causal")         ? EL_MASK_CAUSAL
                    : el_str_is(mode, "prefix_bidir") ? EL_MASK_BLOCKS
                                                      : EL_MASK_FULL;
    el_json_unsigned(el_json_get(given, "state_tokens"), &block);
    el_span spans[] = {
        {tokens, block, EL_NO_PARENT},
        {tokens + block, ids->count - block, block ? 0 : EL_NO_PARENT, NULL, 1, hidden}};
    CHECK(el_cpu_open(&backend, b, settings, &err));
    CHECK(backend->run(backend, &(el_pass){spans + !block, block ? 2 : 1}, &err));
    backend->close(backend);
    for (size_t i = 0; i < b->width && el_json_double(&wanted->items[i], &number); i++)
        error += (hidden[i] - number) * (hidden[i] - number) / (double)b->width;
    return sqrt(error);
}

int main(int argc, char **argv)
{
    el_checkpoint checkpoint;
    el_backbone backbone;
    el_pool *pool = NULL;
    const el_json *expected, *given;
    size_t runs = 0;
    CHECK(argc == 2 && el_checkpoint_open(&checkpoint, argv[1], NULL, &err));
    CHECK(el_backbone_read_settings(&backbone, &checkpoint, &err) &&
          el_backbone_bind(&backbone, &checkpoint, &err));
    CHECK(el_checkpoint_json(&checkpoint, "expected.json", &expected, &err) &&
          el_pool_open(&pool, 2, &err));
    el_pool_acquire(pool);
    for (el_isa isa = 0; isa < EL_ISA_COUNT; isa++) {
        el_kernels kernels;
        if (!el_isa_available(isa))
            continue;
        el_kernels_init(&kernels, isa);
        for (size_t i = 0; (given = el_json_at(el_json_get(expected, "cases"), i)); i++) {
            if (el_json_get(given, "images"))
                continue;
            CHECK(error_of(&backbone, (el_cpu_settings){&kernels, pool, EL_PRECISION_F32}, given) <
                  1e-5);
            CHECK(error_of(&backbone, (el_cpu_settings){&kernels, pool, EL_PRECISION_INT8}, given) <
                  0.1);
            runs++;
        }
        printf("%s matches\n", el_isa_name(isa));
    }
    el_pool_release(pool);
    el_pool_close(pool);
    el_backbone_free(&backbone);
    el_checkpoint_close(&checkpoint);
    return runs < 6;
}
