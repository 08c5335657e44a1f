#include "kit/common/errors.h"

#include <stdio.h>

bool el_fail_as(el_error *err, const eligo_error *error)
{
    const char *field = eligo_error_field(error), *question = eligo_error_question(error);
    el_error_set(err, eligo_error_status(error), "%s", eligo_error_message(error));
    snprintf(err->field, sizeof err->field, "%s", field ? field : "");
    snprintf(err->question, sizeof err->question, "%s", question ? question : "");
    err->limit = eligo_error_limit(error);
    return false;
}

bool el_check(eligo_status status, eligo_error *const *error, el_error *err)
{
    if (status == ELIGO_OK)
        return true;
    el_fail_as(err, *error);
    eligo_error_free(*error);
    return false;
}

eligo_status el_export_error(const el_error *err, eligo_error **out)
{
    if (!out)
        return err->status;
    *out = eligo_error_new(err->status, err->message, err->field, err->question, err->limit);
    return eligo_error_status(*out);
}

bool el_export_string(char **out, el_str text, el_error *err)
{
    *out = eligo_string_new(text.data, text.size);
    return *out || el_fail_memory(err);
}
