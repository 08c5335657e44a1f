/* Opening a model and asking it. */
#ifndef FUZZ_ASKING_H
#define FUZZ_ASKING_H

#include <string.h>

#include "fuzz.h"
#include "kit/common/errors.h"

static inline void require_answer_or_refusal(const char *path)
{
    static const char request[] = "{\"state\":\"x\",\"questions\":{\"q\":{\"type\":\"noul\"}}}";
    char *reply = NULL;
    eligo_model *model;
    eligo_error *error = NULL;
    eligo_options *options = eligo_options_new(NULL);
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
}

#endif
