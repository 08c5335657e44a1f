/* The handle for errors. */
#include "engine/runtime/error.h"

#include <stdio.h>

#include "base/memory.h"

/* Stands in for an error that could not be allocated. */
static const el_error no_memory = EL_OUT_OF_MEMORY;

static const el_error *content(const eligo_error *error)
{
    return (const el_error *)error;
}

static eligo_error *copy_of(const el_error *err)
{
    el_error *copy = malloc(sizeof *copy);
    if (copy)
        *copy = *err;
    return (eligo_error *)(copy ? copy : &no_memory);
}

eligo_status el_error_export(const el_error *err, eligo_error **out)
{
    if (!out)
        return err->status;
    *out = copy_of(err);
    return content(*out)->status;
}

/* Cuts the text to fit, between two characters. */
static void set_text(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text ? text : "");
    to[el_utf8_valid_size(el_str_of(to))] = '\0';
}

eligo_error *eligo_error_new(eligo_status status, const char *message, const char *field,
                             const char *question, uint64_t limit)
{
    el_error err;
    el_error_set(&err, status == ELIGO_OK ? ELIGO_ERR_ARGUMENT : status, "%s",
                 message ? message : "");
    set_text(err.field, sizeof err.field, field);
    set_text(err.question, sizeof err.question, question);
    err.limit = limit;
    return copy_of(&err);
}

eligo_status eligo_error_status(const eligo_error *error)
{
    return error ? content(error)->status : ELIGO_OK;
}

const char *eligo_error_message(const eligo_error *error)
{
    return error ? content(error)->message : "";
}

const char *eligo_error_field(const eligo_error *error)
{
    return error && *content(error)->field ? content(error)->field : NULL;
}

const char *eligo_error_question(const eligo_error *error)
{
    return error && *content(error)->question ? content(error)->question : NULL;
}

uint64_t eligo_error_limit(const eligo_error *error)
{
    return error ? content(error)->limit : 0;
}

void eligo_error_free(eligo_error *error)
{
    if (content(error) != &no_memory)
        free(error);
}

eligo_status el_string_export(char **string, el_buffer *text, bool ok, el_error *err,
                              eligo_error **out)
{
    if (string)
        *string = NULL;
    el_put(text, "");
    ok = ok && (string || el_fail_null(err)) && el_buffer_take(text, string, err);
    el_buffer_free(text);
    return ok ? ELIGO_OK : el_error_export(err, out);
}
