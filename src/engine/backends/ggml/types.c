#include "engine/backends/ggml/types.h"

#include <string.h>

#include "engine/backends/gpu.h"

enum { STEP = 2048 }; /* whole blocks of any type */

static uint32_t code_at(const uint8_t *stream, size_t index, size_t bits)
{
    const size_t first = index * bits, last = first + bits - 1;
    const uint32_t bytes = stream[first / 8] | (uint32_t)stream[last / 8] << 8;
    return bytes >> first % 8 & ((1u << bits) - 1);
}

/* Q4_1 and Q5_1 are affine too, so the codes stay; only the scale and bias become 16-bit floats. */
static uint8_t *put_affine_block(uint8_t *out, el_type target, const uint8_t *block,
                                 const el_type_info *info)
{
    const uint8_t *stream = block + el_type_size(info->scale_type, 2);
    const size_t size = el_type_of(target)->bytes;
    float factors[2];
    el_decode(factors, info->scale_type, block, 2);
    const uint16_t halves[2] = {el_to_f16(factors[0]), el_to_f16(factors[1])};
    for (size_t first = 0; first < info->values; first += EL_GROUP, out += size) {
        uint8_t *nibbles = out + size - EL_GROUP / 2;
        uint32_t fifth_bits = 0;
        memset(out, 0, size);
        memcpy(out, halves, sizeof halves);
        for (size_t i = 0; i < EL_GROUP; i++) {
            const uint32_t code = code_at(stream, first + i, (size_t)info->code_bits);
            nibbles[i % 16] |= (uint8_t)((code & 15) << i / 16 * 4);
            fifth_bits |= code >> 4 << i;
        }
        if (target == EL_Q5_1)
            memcpy(out + sizeof halves, &fifth_bits, sizeof fifth_bits);
    }
    return out;
}

static bool convert(uint8_t *out, const el_tensor *tensor, size_t first, size_t count,
                    el_error *err)
{
    const el_type target = el_device_type(tensor->type);
    const el_type_info *info = el_type_of(tensor->type);
    float values[STEP];
    uint8_t blocks[2 * STEP];
    if (!el_read_blocks(blocks, tensor, first, count, err))
        return false;
    if (target == EL_Q8_0) {
        el_decode(values, tensor->type, blocks, count);
        ggml_quantize_chunk(GGML_TYPE_Q8_0, values, out, 0, 1, (int64_t)count, NULL);
        return true;
    }
    for (size_t i = 0; i < count / info->values; i++)
        out = put_affine_block(out, target, blocks + i * info->bytes, info);
    return true;
}

bool gg_read_blocks(void *out, const el_tensor *tensor, size_t first, size_t count, el_error *err)
{
    const el_type target = el_device_type(tensor->type);
    if (target == tensor->type)
        return el_read_blocks(out, tensor, first, count, err);
    for (size_t at = 0; at < count; at += STEP)
        if (!convert((uint8_t *)out + el_type_size(target, at), tensor, first + at,
                     el_min(STEP, count - at), err))
            return false;
    return true;
}
