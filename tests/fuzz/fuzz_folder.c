/* A model's folder is loaded and asked: it answers, or is refused. The input is its files, in the
 * order of `names`, with SEPARATOR between them. An empty one is left out. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/store.h"
#include "fuzz_asking.h"

#define SEPARATOR "\n--next file--\n"

static const char *const names[] = {"config.json",
                                    "rl_agent_config.json",
                                    "julia_config.json",
                                    "encoder/config.json",
                                    "tokenizer/tokenizer_config.json",
                                    "tokenizer/tokenizer.json",
                                    "tokenizer.json",
                                    "model.safetensors"};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[64], paths[EL_COUNT(names)][128];
    el_str rest = {(const char *)data, size};
    el_error err;
    snprintf(folder, sizeof folder, "fuzz-folder-%ld", (long)getpid());
    for (size_t i = 0; i < EL_COUNT(names); i++) {
        const char *end = el_find(rest.data, rest.size, SEPARATOR, strlen(SEPARATOR));
        const size_t length = end ? (size_t)(end - rest.data) : rest.size;
        const size_t taken = length + (end ? strlen(SEPARATOR) : 0);
        el_output file = {.descriptor = -1};
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        require(!length ||
                (el_make_parents(paths[i], &err) && el_output_open(&file, paths[i], &err) &&
                 el_output_write(&file, rest.data, length, &err)));
        el_output_close(&file);
        rest = (el_str){rest.data + taken, rest.size - taken};
    }
    require_answer_or_refusal(folder);
    for (size_t i = 0; i < EL_COUNT(names); i++)
        require(el_remove(paths[i], &err));
    el_prune(folder);
    return 0;
}
