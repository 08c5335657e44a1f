/* GGUF versions 2 and 3, little-endian: metadata, a table of tensors, padding, and their bytes. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "engine/weights/checkpoint.h"

enum { U8, I8, U16, I16, U32, I32, F32, BOOL, STRING, ARRAY, U64, I64, F64, VALUE_TYPES };

/* The largest vocabularies take about a million values, and the largest models 2,000 tensors. */
enum { MAX_VALUES = 1 << 24, MAX_TENSORS = 1 << 18, DEEPEST_ARRAY = 8 };
enum { WINDOW_BYTES = 64 << 10 };

typedef struct {
    el_checkpoint *checkpoint;
    const el_file *file;
    uint64_t at, values;
    char *window; /* the part of the file that was read last */
    uint64_t window_at;
    size_t window_size, window_capacity;
    el_buffer number, name;
    el_error *err;
} reader;

static bool corrupt(const reader *r, const char *what)
{
    return el_fail(r->err, ELIGO_ERR_FORMAT, "byte %" PRIu64 ": %s", r->at, what);
}

static bool need(const reader *r, uint64_t size)
{
    return size <= r->file->size - r->at ||
           corrupt(r, "the header runs past the end of the file: it is truncated or corrupt");
}

/* Takes the file's next bytes, which last until the next call. */
static bool read_bytes(reader *r, uint64_t size, el_str *bytes)
{
    if (!need(r, size))
        return false;
    if (r->at < r->window_at || r->at + size > r->window_at + r->window_size) {
        r->window_at = r->at;
        r->window_size = el_min(el_max(size, WINDOW_BYTES), r->file->size - r->at);
        if (!el_reserve(&r->window, &r->window_capacity, r->window_size + 1, 1))
            return el_fail_memory(r->err);
        if (!el_file_read(r->file, r->window, r->at, r->window_size, r->err))
            return false;
    }
    *bytes = (el_str){r->window + (r->at - r->window_at), size};
    r->at += size;
    return true;
}

static bool read_bits(reader *r, size_t size, uint64_t *bits)
{
    el_str bytes;
    *bits = 0;
    if (!read_bytes(r, size, &bytes))
        return false;
    memcpy(bits, bytes.data, size);
    return true;
}

static bool read_str(reader *r, el_str *text)
{
    uint64_t size;
    return read_bits(r, 8, &size) && need(r, size) &&
           (size <= INT32_MAX || corrupt(r, "a string is longer than 2 GiB")) &&
           read_bytes(r, size, text);
}

static bool set_text(reader *r, el_json *value, el_json_type type, el_str text)
{
    const char *copy = el_arena_copy(&r->checkpoint->settings_arena, text);
    *value = (el_json){type, (uint32_t)text.size, {.text = copy}};
    return copy || el_fail_memory(r->err);
}

static bool read_scalar(reader *r, uint64_t type, el_json *value)
{
    static const size_t sizes[VALUE_TYPES] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    uint64_t bits;
    if (!read_bits(r, sizes[type], &bits))
        return false;
    el_buffer_cut(&r->number, 0);
    if (type == BOOL) {
        value->type = bits ? EL_JSON_TRUE : EL_JSON_FALSE;
        return true;
    }
    if (type == F32 || type == F64) {
        double real = el_float_from_bits((uint32_t)bits);
        if (type == F64)
            memcpy(&real, &bits, sizeof real);
        if (!isfinite(real))
            return true; /* null */
        el_put_double(&r->number, real);
    } else if (bits < 10) { /* nearly all of a vocabulary's token types */
        el_put_char(&r->number, (char)('0' + bits));
    } else {
        const uint64_t sign = UINT64_C(1) << (8 * sizes[type] - 1);
        const bool negative =
            (type == I8 || type == I16 || type == I32 || type == I64) && bits >= sign;
        el_putf(&r->number, "%s%" PRIu64, negative ? "-" : "", negative ? 2 * sign - bits : bits);
    }
    return el_buffer_ok(&r->number, r->err) &&
           set_text(r, value, type == F32 || type == F64 ? EL_JSON_REAL : EL_JSON_INTEGER,
                    el_buffer_str(&r->number));
}

static bool new_values(reader *r, uint64_t count, el_json **values)
{
    if (!need(r, count)) /* each takes at least a byte */
        return false;
    r->values += count;
    if (r->values > MAX_VALUES)
        return corrupt(r, "the metadata holds more than 16 million values");
    *values = el_arena_new(&r->checkpoint->settings_arena, count, sizeof **values);
    return *values || el_fail_memory(r->err);
}

static bool read_value(reader *r, uint64_t type, el_json *value, int depth)
{
    el_str text;
    if (type >= VALUE_TYPES)
        return corrupt(r, "a setting has an unknown type: the file is corrupt");
    if (type == STRING)
        return read_str(r, &text) && set_text(r, value, EL_JSON_STRING, text);
    if (type != ARRAY)
        return read_scalar(r, type, value);

    uint64_t item_type, count;
    el_json *items;
    if (depth == DEEPEST_ARRAY)
        return corrupt(r, "arrays are nested too deeply");
    if (!read_bits(r, 4, &item_type) || !read_bits(r, 8, &count) || !new_values(r, count, &items))
        return false;
    *value = (el_json){EL_JSON_ARRAY, (uint32_t)count, {.items = items}};
    for (uint64_t i = 0; i < count; i++)
        if (!read_value(r, item_type, &items[i], depth + 1))
            return false;
    return true;
}

static bool read_metadata(reader *r, uint64_t count, const el_json **metadata)
{
    el_json *values; /* the object itself, then its keys and values */
    if (!need(r, count) || !new_values(r, 1 + 2 * count, &values))
        return false;
    values[0] = (el_json){EL_JSON_OBJECT, (uint32_t)count, {.items = values + 1}};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t type;
        if (!read_value(r, STRING, &values[1 + 2 * i], 0) || !read_bits(r, 4, &type) ||
            !read_value(r, type, &values[2 + 2 * i], 0))
            return false;
    }
    *metadata = values;
    return true;
}

static bool set_type(reader *r, el_tensor *tensor, uint64_t id)
{
    static const char foreign[][8] = {
        [9] = "Q8_1",   [15] = "Q8_K",  [16] = "IQ2_XXS", [17] = "IQ2_XS", [19] = "IQ1_S",
        [22] = "IQ2_S", [24] = "I8",    [25] = "I16",     [26] = "I32",    [27] = "I64",
        [28] = "F64",   [29] = "IQ1_M", [34] = "TQ1_0",   [35] = "TQ2_0",  [39] = "MXFP4",
        [40] = "NVFP4", [41] = "Q1_0"};
    for (el_type type = 0; type < EL_GGUF_TYPES; type++) {
        if (el_type_of(type)->gguf_id == id) {
            tensor->type = type;
            return el_size_tensor(tensor, r->err);
        }
    }
    char number[32];
    snprintf(number, sizeof number, "number %" PRIu64, id);
    const char *name = id < EL_COUNT(foreign) && foreign[id][0] ? foreign[id] : number;
    tensor->foreign_type = el_arena_copy(&r->checkpoint->names, el_str_of(name));
    return tensor->foreign_type || el_fail_memory(r->err);
}

static bool read_tensor(reader *r, el_tensor *tensor)
{
    uint64_t rank, type;
    el_str name;
    if (!read_str(r, &name))
        return false;
    el_buffer_cut(&r->name, 0);
    el_put_str(&r->name, name);
    *tensor = (el_tensor){.name = el_buffer_str(&r->name), .file = r->file};
    if (!el_buffer_ok(&r->name, r->err) || !read_bits(r, 4, &rank))
        return false;
    if (rank > 4)
        return corrupt(r, "a tensor has more than four dimensions: the file is corrupt");
    tensor->rank = rank;
    while (rank-- > 0)
        if (!read_bits(r, 8, &tensor->shape[rank]))
            return false;
    return read_bits(r, 4, &type) && read_bits(r, 8, &tensor->offset) && set_type(r, tensor, type);
}

static bool read_tensors(reader *r, uint64_t count, const el_json *metadata)
{
    const el_json *setting = el_json_get(metadata, "general.alignment");
    uint64_t alignment = 32;
    if (setting && (!el_json_unsigned(setting, &alignment) || !alignment || alignment > 1u << 30))
        return el_fail(r->err, ELIGO_ERR_FORMAT, "general.alignment is not a usable number");

    /* The bytes start after the table, so go through it once to find its end. */
    const uint64_t table = r->at;
    el_tensor tensor;
    for (uint64_t i = 0; i < count; i++)
        if (!read_tensor(r, &tensor))
            return false;
    const uint64_t data_start = el_round_up(r->at, alignment);
    r->at = table;
    for (uint64_t i = 0; i < count; i++)
        if (!read_tensor(r, &tensor) ||
            !el_add_tensor(r->checkpoint, tensor, "", data_start, r->err))
            return false;
    return true;
}

static bool read_header(reader *r, const el_json **metadata)
{
    uint64_t version, tensors, settings;
    el_str magic = el_str_of("");
    if (r->file->size >= strlen("GGUF") && !read_bytes(r, strlen("GGUF"), &magic))
        return false;
    if (!el_str_is(magic, "GGUF"))
        return el_fail(r->err, ELIGO_ERR_FORMAT,
                       "byte 0: this is not a GGUF file, nor a folder with safetensors weights");
    if (!read_bits(r, 4, &version) || !read_bits(r, 8, &tensors) || !read_bits(r, 8, &settings))
        return false;
    if (version == 3u << 24)
        return el_fail(r->err, ELIGO_ERR_UNSUPPORTED, "big-endian GGUF is not supported");
    if (version != 2 && version != 3)
        return el_fail(r->err, ELIGO_ERR_UNSUPPORTED,
                       "byte 4: GGUF version %" PRIu64 " is not supported, only 2 and 3", version);
    if (tensors > MAX_TENSORS)
        return el_fail(r->err, ELIGO_ERR_FORMAT,
                       "byte 8: a count of %" PRIu64 " tensors means that the file is corrupt",
                       tensors);
    return read_metadata(r, settings, metadata) && read_tensors(r, tensors, *metadata);
}

bool el_read_gguf(el_checkpoint *checkpoint, const el_file *file, const el_json **metadata,
                  el_error *err)
{
    reader r = {.checkpoint = checkpoint, .file = file, .err = err};
    const bool ok = read_header(&r, metadata);
    el_buffer_free(&r.number);
    el_buffer_free(&r.name);
    free(r.window);
    return ok;
}
