/* A safetensors file is a 64-bit length, that many bytes of JSON, and the tensors' bytes. */
#include <inttypes.h>

#include "engine/weights/checkpoint.h"

enum { LARGEST_HEADER = 100000000 }; /* the format's own limit */

static bool read_entry(el_checkpoint *checkpoint, el_tensor *tensor, const el_json *entry,
                       el_error *err)
{
    const el_json *shape = el_json_get(entry, "shape");
    const el_json *offsets = el_json_get(entry, "data_offsets");
    const el_str dtype = el_json_str(el_json_get(entry, "dtype"));
    uint64_t end = 0;
    bool valid = dtype.size && el_json_is(shape, EL_JSON_ARRAY) && shape->count <= EL_MAX_RANK &&
                 el_json_unsigned(el_json_at(offsets, 0), &tensor->offset) &&
                 el_json_unsigned(el_json_at(offsets, 1), &end) && end >= tensor->offset;
    for (; valid && tensor->rank < shape->count; tensor->rank++)
        valid = el_json_unsigned(&shape->items[tensor->rank], &tensor->shape[tensor->rank]);
    if (!valid)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "tensor \"%.*s\" lacks a valid dtype, shape or data_offsets",
                       EL_SHOW(tensor->name));

    while (tensor->type <= EL_BF16 && !el_str_is(dtype, el_type_of(tensor->type)->name))
        tensor->type++;
    if (tensor->type > EL_BF16) {
        tensor->size = end - tensor->offset;
        tensor->foreign_type = el_arena_copy(&checkpoint->names, dtype);
        return tensor->foreign_type || el_fail_memory(err);
    }
    if (!el_size_tensor(tensor, err))
        return false;
    return tensor->size == end - tensor->offset ||
           el_fail(err, ELIGO_ERR_FORMAT,
                   "tensor \"%.*s\" has %" PRIu64 " bytes, but its shape needs %" PRIu64,
                   EL_SHOW(tensor->name), end - tensor->offset, tensor->size);
}

static bool parse_header(const el_json **header, const el_file *file, size_t length,
                         el_arena *arena, el_error *err)
{
    el_pages text;
    const bool ok =
        el_file_read_pages(file, &text, sizeof(uint64_t), length, err) &&
        (el_json_parse(header, arena, (el_str){text.data, length}, ELIGO_ERR_FORMAT, err) ||
         el_fail_in(err, "the header is corrupt"));
    el_pages_free(&text);
    return ok;
}

static bool read_header(el_checkpoint *checkpoint, const el_file *file, const char *prefix,
                        el_arena *arena, el_error *err)
{
    uint64_t length;
    const el_json *header;
    if (file->size < sizeof length)
        return el_fail(err, ELIGO_ERR_FORMAT, "the file ends at byte %" PRIu64 ": it is truncated",
                       file->size);
    if (!el_file_read(file, &length, 0, sizeof length, err))
        return false;
    if (length > LARGEST_HEADER || length > file->size - sizeof length)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "byte 0 gives a header of %" PRIu64 " bytes in a file of %" PRIu64
                       ": it is truncated, corrupt or not safetensors",
                       length, file->size);
    if (!parse_header(&header, file, length, arena, err))
        return false;
    if (header->type != EL_JSON_OBJECT)
        return el_fail(err, ELIGO_ERR_FORMAT, "the header at byte 8 is not a JSON object");

    for (size_t i = 0; i < header->count; i++) {
        el_tensor tensor = {.name = el_json_key(header, i), .file = file};
        if (el_str_is(tensor.name, "__metadata__"))
            continue;
        if (!read_entry(checkpoint, &tensor, el_json_value(header, i), err) ||
            !el_add_tensor(checkpoint, tensor, prefix, sizeof length + length, err))
            return false;
    }
    return true;
}

bool el_read_safetensors(el_checkpoint *checkpoint, const el_file *file, const char *prefix,
                         el_error *err)
{
    el_arena arena = {0};
    const bool ok = read_header(checkpoint, file, prefix, &arena, err);
    el_arena_free(&arena);
    return ok;
}
