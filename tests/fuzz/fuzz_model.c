/* A whole GGUF file is loaded and asked: it answers, or is refused. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz_asking.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("model", 0);
    char path[32];
    require(write(file, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    require_answer_or_refusal(path);
    close(file);
    return 0;
}
