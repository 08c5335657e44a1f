/* The matrices that MLX has quantised. Each is X.weight, whose 32-bit words hold the codes,
 * X.scales with one for each group of inputs, and in the affine mode X.biases. config.json says how
 * many bits a code has and how large a group is, for all matrices and for single ones. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/weights/checkpoint.h"

typedef struct {
    const char *name;
    el_type type;
    uint64_t bits, group; /* the defaults, which only the affine mode can change */
} mode;

typedef struct {
    el_checkpoint *checkpoint;
    char name[200]; /* X */
    el_tensor *codes, *scales, *biases;
    mode mode;
    el_error *err;
} matrix;

static el_tensor *part(const matrix *m, const char *ending)
{
    char name[sizeof m->name + 16];
    snprintf(name, sizeof name, "%s.%s", m->name, ending);
    const el_tensor *found = el_find_tensor(m->checkpoint, name);
    return found ? &m->checkpoint->tensors[found - m->checkpoint->tensors] : NULL;
}

static bool read_number(uint64_t *number, const el_json *settings, const char *key, el_error *err)
{
    const el_json *value = el_json_get(settings, key);
    return el_json_is_nothing(value) || el_json_unsigned(value, number) ||
           el_fail(err, ELIGO_ERR_FORMAT, "its %s in config.json is not a whole number", key);
}

static bool read_mode(matrix *m, const el_json *quantization)
{
    static const mode modes[] = {{"affine", EL_AFFINE, 4, 64},
                                 {"mxfp4", EL_MXFP4, 4, 32},
                                 {"nvfp4", EL_NVFP4, 4, 16},
                                 {"mxfp8", EL_MXFP8, 8, 32}};
    const el_json *own = el_json_get(quantization, m->name);
    const el_json *settings = el_json_is(own, EL_JSON_OBJECT) ? own : quantization;
    const el_json *name = el_json_get(settings, "mode");
    const mode *known = modes;
    while (!el_json_is_nothing(name) && !el_str_is(el_json_str(name), known->name))
        if (++known == modes + EL_COUNT(modes))
            return el_fail(
                m->err, ELIGO_ERR_UNSUPPORTED,
                "the mode \"%.*s\" is not supported, only affine, mxfp4, nvfp4 and mxfp8",
                EL_SHOW(el_json_str(name)));
    m->mode = *known;
    if (!read_number(&m->mode.bits, settings, "bits", m->err) ||
        !read_number(&m->mode.group, settings, "group_size", m->err))
        return false;
    const bool supported =
        known->type == EL_AFFINE
            ? el_affine_type(m->mode.bits, m->mode.group, EL_F32) != EL_TYPE_COUNT
            : m->mode.bits == known->bits && m->mode.group == known->group;
    return supported ||
           el_fail(m->err, ELIGO_ERR_UNSUPPORTED,
                   "%" PRIu64 "-bit %s codes in groups of %" PRIu64 " are not supported; affine "
                   "codes may have 2, 3, 4, 5, 6 or 8 bits, in groups of 32, 64 or 128",
                   m->mode.bits, known->name, m->mode.group);
}

/* Whether it is a matrix of a type that only MLX's reader takes, with as many bytes as that needs.
 */
static bool is_matrix_of(const el_tensor *t, const char *type, uint64_t value_size)
{
    return t->foreign_type && strcmp(t->foreign_type, type) == 0 && t->rank == 2 && t->shape[0] &&
           t->shape[0] <= INT32_MAX && t->shape[1] && t->shape[1] <= INT32_MAX &&
           t->size == t->shape[0] * t->shape[1] * value_size;
}

static bool check_types(const matrix *m)
{
    const el_tensor *scales = m->scales, *biases = m->biases;
    if (part(m, "global_scale"))
        return el_fail(m->err, ELIGO_ERR_UNSUPPORTED, "a global_scale is not supported");
    if (!m->codes || !is_matrix_of(m->codes, "U32", sizeof(uint32_t)))
        return el_fail(m->err, ELIGO_ERR_FORMAT,
                       "it has scales, but its weight is missing or is no whole matrix of U32");
    if (m->mode.type != EL_AFFINE)
        return (is_matrix_of(scales, "U8", 1) && !biases) ||
               el_fail(m->err, ELIGO_ERR_FORMAT,
                       "config.json gives it the mode %s, which has a matrix of U8 scales and no "
                       "biases",
                       m->mode.name);
    return (!scales->foreign_type && scales->rank == 2 && biases && !biases->foreign_type &&
            biases->type == scales->type && biases->rank == 2 &&
            memcmp(biases->shape, scales->shape, 2 * sizeof *scales->shape) == 0) ||
           el_fail(m->err, ELIGO_ERR_FORMAT,
                   "config.json gives it the mode affine, which has floating-point scales and "
                   "biases of one type and shape");
}

static bool check_shapes(const matrix *m, uint64_t *columns)
{
    const uint64_t *codes = m->codes->shape, *scales = m->scales->shape;
    *columns = codes[1] * 32 / m->mode.bits;
    if (codes[1] * 32 % m->mode.bits || *columns % m->mode.group || scales[0] != codes[0] ||
        scales[1] != *columns / m->mode.group)
        return el_fail(m->err, ELIGO_ERR_FORMAT,
                       "config.json gives it %" PRIu64 " bits in groups of %" PRIu64
                       ", which does not fit its weight of [%" PRIu64 ", %" PRIu64
                       "] words and its scales of [%" PRIu64 ", %" PRIu64 "]",
                       m->mode.bits, m->mode.group, codes[0], codes[1], scales[0], scales[1]);
    return *columns % 32 == 0 ||
           el_fail(m->err, ELIGO_ERR_UNSUPPORTED,
                   "rows of %" PRIu64 " values are not supported, only multiples of 32", *columns);
}

/* The tensor itself is left without a file, to be dropped. */
static el_factors take_factors(el_tensor *t, size_t bytes)
{
    const el_factors factors = {.file = t->file, .offset = t->offset, .bytes = bytes};
    t->file = NULL;
    return factors;
}

static bool join(matrix *m, const el_json *quantization)
{
    uint64_t columns;
    m->codes = part(m, "weight");
    m->biases = part(m, "biases");
    if (!read_mode(m, quantization) || !check_types(m) || !check_shapes(m, &columns))
        return false;
    el_tensor *codes = m->codes;
    codes->foreign_type = NULL;
    codes->shape[1] = columns;
    codes->type = m->mode.type;
    if (codes->type != EL_AFFINE) {
        codes->scales = take_factors(m->scales, el_type_of(codes->type)->values / m->mode.group);
        return true;
    }
    codes->type = el_affine_type(m->mode.bits, m->mode.group, m->scales->type);
    codes->scales = take_factors(m->scales, el_type_size(m->scales->type, 1));
    codes->biases = take_factors(m->biases, codes->scales.bytes);
    return true;
}

bool el_join_mlx_tensors(el_checkpoint *c, el_error *err)
{
    const el_json *quantization = c->gguf ? NULL : el_json_get(c->settings, "quantization");
    size_t kept = 0;
    if (el_json_is_nothing(quantization))
        return true;
    for (el_tensor *t = c->tensors; t < c->tensors + c->tensor_count; t++) {
        matrix m = {.checkpoint = c, .scales = t, .err = err};
        if (!el_str_ends(t->name, ".scales") || t->name.size >= sizeof m.name)
            continue;
        memcpy(m.name, t->name.data, t->name.size - strlen(".scales"));
        if (!join(&m, quantization))
            return el_fail_in(err, "the MLX matrix \"%s\"", m.name);
    }
    for (size_t i = 0; i < c->tensor_count; i++) {
        const el_tensor *t = &c->tensors[i];
        if (t->foreign_type && strcmp(t->foreign_type, "U32") == 0 &&
            el_str_ends(t->name, ".weight"))
            return el_fail(err, ELIGO_ERR_FORMAT, "the MLX matrix \"%.*s\" has no scales",
                           EL_SHOW(t->name));
        if (t->file)
            c->tensors[kept++] = *t;
    }
    c->tensor_count = kept;
    return true;
}
