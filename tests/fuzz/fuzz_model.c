/* A whole GGUF file is loaded and asked: it answers, or is refused. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "kit/common/errors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char request[] = "{\"state\":\"x\",\"questions\":{\"q\":{\"type\":\"noul\"}}}";
    const int file = memfd_create("model", 0);
    char path[32], *reply = NULL;
    eligo_model *model;
    eligo_error *error = NULL;
    eligo_options *options = eligo_options_new(NULL);
    require(write(file, data, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    eligo_options_set(options, "threads", "1", NULL);
    if (eligo_model_open(&model, path, options, &error) == ELIGO_OK &&
        eligo_ask(model, request, strlen(request), &reply, &error) == ELIGO_OK) {
        require(!strstr(reply, "nan"));
    } else {
        el_error err;
        el_fail_as(&err, error);
        require_clear(&err);
    }
    eligo_string_free(reply);
    eligo_error_free(error);
    eligo_model_close(model);
    eligo_options_free(options);
    close(file);
    return 0;
}
