/* A checkpoint's table of tensors. */
#include <inttypes.h>

#include "engine/kernels/matrix.h"
#include "engine/weights/checkpoint.h"

bool el_size_tensor(el_tensor *tensor, el_error *err)
{
    const el_type_info *info = el_type_of(tensor->type);
    uint64_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        if (__builtin_mul_overflow(count, tensor->shape[i], &count) || count > UINT64_MAX / 8)
            return el_fail(err, ELIGO_ERR_FORMAT, "tensor \"%.*s\" has an impossible shape",
                           EL_SHOW(tensor->name));
    if ((tensor->rank ? tensor->shape[tensor->rank - 1] : 1) % info->values)
        return el_fail(err, ELIGO_ERR_FORMAT, "the rows of tensor \"%.*s\" are not whole %s blocks",
                       EL_SHOW(tensor->name), info->name);
    tensor->size = el_type_size(tensor->type, count);
    return true;
}

bool el_add_tensor(el_checkpoint *checkpoint, el_tensor tensor, const char *prefix,
                   uint64_t data_start, el_error *err)
{
    uint64_t end = UINT64_MAX;
    if (__builtin_add_overflow(tensor.offset, data_start, &tensor.offset) ||
        __builtin_add_overflow(tensor.offset, tensor.size, &end))
        return el_fail(err, ELIGO_ERR_FORMAT, "tensor \"%.*s\" has an impossible offset",
                       EL_SHOW(tensor.name));
    if (end > tensor.file->size && !checkpoint->headers_only)
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "tensor \"%.*s\" ends at byte %" PRIu64 ", but the file has only %" PRIu64
                       " bytes: it is truncated or corrupt, so download it again",
                       EL_SHOW(tensor.name), end, tensor.file->size);

    const size_t lead = strlen(prefix);
    char *name = el_arena_new(&checkpoint->names, lead + tensor.name.size + 1, 1);
    if (!name || !el_reserve(&checkpoint->tensors, &checkpoint->tensor_capacity,
                             checkpoint->tensor_count + 1, sizeof tensor))
        return el_fail_memory(err);
    memcpy(name, prefix, lead + 1);
    memcpy(name + lead, tensor.name.data, tensor.name.size);
    tensor.name = (el_str){name, lead + tensor.name.size};
    checkpoint->tensors[checkpoint->tensor_count++] = tensor;
    return true;
}

static int name_against_tensor(const void *name, const void *tensor)
{
    return el_str_compare(el_str_of(name), ((const el_tensor *)tensor)->name);
}

const el_tensor *el_find_tensor(const el_checkpoint *checkpoint, const char *name)
{
    if (!checkpoint->tensor_count)
        return NULL;
    return bsearch(name, checkpoint->tensors, checkpoint->tensor_count, sizeof(el_tensor),
                   name_against_tensor);
}

static bool has_shape(const el_tensor *tensor, const uint64_t *shape, size_t rank)
{
    for (size_t actual = 0, wanted = 0;; actual++, wanted++) {
        while (actual < tensor->rank && tensor->shape[actual] == 1)
            actual++;
        while (wanted < rank && shape[wanted] == 1)
            wanted++;
        if (actual == tensor->rank || wanted == rank)
            return actual == tensor->rank && wanted == rank;
        if (tensor->shape[actual] != shape[wanted])
            return false;
    }
}

static void put_shape(el_buffer *out, const uint64_t *shape, size_t rank)
{
    el_put(out, "[");
    for (size_t i = 0; i < rank; i++)
        el_putf(out, "%s%" PRIu64, i ? ", " : "", shape[i]);
    el_put(out, "]");
}

static bool wrong_shape(const el_tensor *tensor, const uint64_t *shape, size_t rank, el_error *err)
{
    el_buffer text = {0};
    put_shape(&text, tensor->shape, tensor->rank);
    el_put(&text, ", but the model's settings call for ");
    put_shape(&text, shape, rank);
    el_error_set(err, ELIGO_ERR_FORMAT, "tensor \"%.*s\" has the shape %s", EL_SHOW(tensor->name),
                 el_buffer_str(&text).data);
    el_buffer_free(&text);
    return false;
}

bool el_require_shape(const el_tensor **tensor, const el_checkpoint *checkpoint, const char *name,
                      const uint64_t *shape, size_t rank, el_error *err)
{
    *tensor = el_find_tensor(checkpoint, name);
    if (!*tensor)
        return el_fail(err, ELIGO_ERR_FORMAT, "tensor \"%s\" is missing", name);
    if ((*tensor)->foreign_type)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "tensor \"%s\" has the type %s, which is not supported; use the model's "
                       "Q8_0, Q4_K_M or BF16 files",
                       name, (*tensor)->foreign_type);
    /* Dimensions of 1 are skipped, so a quantised vector could pass for rows of one value. */
    const bool whole_blocks = shape[rank - 1] % el_type_of((*tensor)->type)->values == 0;
    return (has_shape(*tensor, shape, rank) && whole_blocks) ||
           wrong_shape(*tensor, shape, rank, err);
}

bool el_require_tensor(const el_tensor **tensor, const el_checkpoint *checkpoint, const char *name,
                       size_t rows, size_t columns, el_error *err)
{
    return el_require_shape(tensor, checkpoint, name, (const uint64_t[]){rows, columns}, 2, err);
}

bool el_refuse_tensor(const el_tensor *tensor, el_error *err)
{
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "the model has a part that is not supported: tensor \"%.*s\"",
                   EL_SHOW(tensor->name));
}

/* Puts a factor of each block `place` bytes into it. */
static bool read_factors(uint8_t *blocks, size_t place, el_type type, el_factors factors,
                         size_t first, size_t count, el_error *err)
{
    enum { STEP = 2048 };
    const size_t block_size = el_type_of(type)->bytes;
    uint8_t stored[STEP * sizeof(float)];
    for (size_t at = 0; factors.file && at < count; at += STEP) {
        const size_t some = el_min(STEP, count - at);
        if (!el_file_read(factors.file, stored, factors.offset + (first + at) * factors.bytes,
                          some * factors.bytes, err))
            return false;
        for (size_t i = 0; i < some; i++)
            memcpy(blocks + (at + i) * block_size + place, stored + i * factors.bytes,
                   factors.bytes);
    }
    return true;
}

/* The codes are read into the end of `out`, and move forward to their blocks. */
static bool join_blocks(uint8_t *out, const el_tensor *tensor, size_t first, size_t count,
                        el_error *err)
{
    const size_t block_size = el_type_of(tensor->type)->bytes;
    const size_t lead = el_round_up(tensor->scales.bytes + tensor->biases.bytes, 2);
    const size_t code_size = block_size - lead;
    uint8_t *codes = out + count * lead;
    if (!el_file_read(tensor->file, codes, tensor->offset + first * code_size, count * code_size,
                      err))
        return false;
    for (size_t i = 0; i < count; i++)
        memmove(out + i * block_size + lead, codes + i * code_size, code_size);
    return read_factors(out, 0, tensor->type, tensor->scales, first, count, err) &&
           read_factors(out, tensor->scales.bytes, tensor->type, tensor->biases, first, count, err);
}

bool el_read_blocks(void *out, const el_tensor *tensor, size_t first, size_t count, el_error *err)
{
    const size_t values = el_type_of(tensor->type)->values;
    if (tensor->scales.file)
        return join_blocks(out, tensor, first / values, count / values, err);
    return el_file_read(tensor->file, out, tensor->offset + el_type_size(tensor->type, first),
                        el_type_size(tensor->type, count), err);
}

bool el_read_floats(float *out, const el_tensor *tensor, size_t first, size_t total, el_error *err)
{
    enum { STEP = 2048 }; /* whole blocks of any type */
    unsigned char bytes[STEP * sizeof(float)];
    for (size_t at = 0; at < total; at += STEP) {
        const size_t count = el_min(STEP, total - at);
        if (!el_read_blocks(bytes, tensor, first + at, count, err))
            return false;
        el_decode(out + at, tensor->type, bytes, count);
    }
    return true;
}

bool el_checkpoint_fingerprint(uint64_t *hash, const el_checkpoint *checkpoint, el_error *err)
{
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const el_tensor *tensor = &checkpoint->tensors[i];
        const uint32_t type = el_type_of(tensor->type)->gguf_id;
        unsigned char sample[512];
        const size_t size = el_min(sizeof sample, tensor->size);
        if (!el_file_read(tensor->file, sample, tensor->offset + (tensor->size - size) / 2, size,
                          err))
            return false;
        *hash = el_hash(*hash, tensor->name.data, tensor->name.size);
        *hash = el_hash(*hash, &type, sizeof type);
        *hash = el_hash(*hash, tensor->shape, tensor->rank * sizeof *tensor->shape);
        *hash = el_hash(*hash, sample, size);
        if (!tensor->scales.file)
            continue;
        const el_type_info *info = el_type_of(tensor->type);
        if (!el_read_blocks(sample, tensor, 0, info->values, err))
            return false;
        *hash = el_hash(*hash, info->name, strlen(info->name));
        *hash = el_hash(*hash, sample, info->bytes);
    }
    return true;
}
