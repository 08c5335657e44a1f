#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

/* Appends `size` bytes for the caller to fill. */
static char *extend(el_buffer *buffer, size_t size)
{
    if (buffer->failed ||
        !el_reserve(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1)) {
        buffer->failed = true;
        return NULL;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void el_put_str(el_buffer *buffer, el_str text)
{
    char *out = extend(buffer, text.size);
    if (out && text.size)
        memcpy(out, text.data, text.size);
}

void el_put(el_buffer *buffer, const char *text)
{
    el_put_str(buffer, el_str_of(text));
}

void el_put_char(el_buffer *buffer, char c)
{
    el_put_str(buffer, (el_str){&c, 1});
}

void el_put_code_point(el_buffer *buffer, uint32_t code)
{
    char bytes[4];
    el_put_str(buffer, (el_str){bytes, el_utf8_encode(bytes, code)});
}

void el_putf(el_buffer *buffer, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    const int size = vsnprintf(NULL, 0, format, args);
    char *out = size < 0 ? NULL : extend(buffer, (size_t)size);
    if (out)
        vsnprintf(out, (size_t)size + 1, format, again);
    else
        buffer->failed = true;
    va_end(again);
    va_end(args);
}

el_str el_buffer_str(const el_buffer *buffer)
{
    return (el_str){buffer->data ? buffer->data : "", buffer->size};
}

void el_buffer_cut(el_buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

bool el_buffer_ok(const el_buffer *buffer, el_error *err)
{
    return !buffer->failed || el_fail_memory(err);
}

bool el_buffer_take(el_buffer *buffer, char **out, el_error *err)
{
    *out = NULL;
    if (extend(buffer, 0)) {
        *out = buffer->data;
        buffer->data = NULL;
    }
    el_buffer_free(buffer);
    return *out || el_fail_memory(err);
}

void el_buffer_free(el_buffer *buffer)
{
    free(buffer->data);
    *buffer = (el_buffer){0};
}

char *el_arena_format(el_arena *arena, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    const int size = vsnprintf(NULL, 0, format, args);
    char *text = size < 0 ? NULL : el_arena_new(arena, (size_t)size + 1, 1);
    if (text)
        vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    va_end(args);
    return text;
}
