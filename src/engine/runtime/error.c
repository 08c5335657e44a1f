/* The handle for errors. */
#include <stdlib.h>

#include "base/error.h"

eligo_status eligo_error_status(const eligo_error *error)
{
    return error ? error->status : ELIGO_OK;
}

const char *eligo_error_message(const eligo_error *error)
{
    return error ? error->message : "";
}

const char *eligo_error_field(const eligo_error *error)
{
    return error && *error->field ? error->field : NULL;
}

const char *eligo_error_question(const eligo_error *error)
{
    return error && *error->question ? error->question : NULL;
}

uint64_t eligo_error_limit(const eligo_error *error)
{
    return error ? error->limit : 0;
}

void eligo_error_free(eligo_error *error)
{
    if (error && !error->constant)
        free(error);
}
