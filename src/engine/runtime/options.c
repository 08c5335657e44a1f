#include "engine/runtime/options.h"

#include "base/number.h"
#include "engine/runtime/error.h"

enum { MAX_THREADS = 1024, MAX_CONTEXT = 1 << 24, DEFAULT_CACHE_SIZE = 256 << 20 };

typedef enum {
    THREADS,
    ISA,
    DEVICE,
    CACHE_SIZE,
    PRECISION,
    CONFIDENCE,
    READOUT,
    FAMILY,
    BASE,
    MMPROJ,
    MAX_PIXELS,
    CONTEXT,
    NAME,
    CONFIG,
    CALIBRATION,
    CONCURRENCY,
    KEYS
} key;

/* Words are listed in the order of their enumerations. */
static const struct {
    char name[12];
    char values[144];
} keys[KEYS] = {
    [THREADS] = {"threads", "a number from 1 to 1024"},
    [ISA] = {"isa", "scalar, avx2, avxvnni, avx512, neon, auto"},
    [DEVICE] = {"device", "auto, cpu, gpu or a device's name"},
    [CACHE_SIZE] = {"cache-size", "a number of bytes, such as 0, 512M or 2G"},
    [PRECISION] = {"precision", "int8, bf16, f32"},
    [CONFIDENCE] = {"confidence", "standard, entropy"},
    [READOUT] = {"readout", "letters, names"},
    [FAMILY] = {"family", EL_FAMILY_NAMES},
    [BASE] = {"base", "the path of a folder"},
    [MMPROJ] = {"mmproj", "the path of a file"},
    [MAX_PIXELS] = {"max-pixels", "1024 to 16777216 pixels, such as 300000 or 640x480"},
    [CONTEXT] = {"context", "a number of tokens from 1 to 16777216"},
    [NAME] = {"name", "UTF-8 text"},
    [CONFIG] = {"config", "the path of a file"},
    [CALIBRATION] = {"calibration", "the path of a file"},
    [CONCURRENCY] = {"concurrency", "a number from 1 to 1024"},
};

struct eligo_options {
    char *values[KEYS];
};

static bool read_pixels(size_t *pixels, el_str text)
{
    const size_t cross = strcspn(text.data, "xX");
    uint64_t width, height = 1;
    if (!el_parse_unsigned((el_str){text.data, cross}, &width) ||
        (cross < text.size && !el_parse_unsigned(el_str_of(text.data + cross + 1), &height)) ||
        width > EL_MAX_PIXEL_LIMIT || height > EL_MAX_PIXEL_LIMIT)
        return false;
    *pixels = width * height;
    return *pixels >= EL_MIN_PIXEL_LIMIT && *pixels <= EL_MAX_PIXEL_LIMIT;
}

/* Validates a value and converts it to a number. For a word, that is its index in the key's list.
 */
static bool read_value(size_t *number, key k, el_str text)
{
    *number = 0;
    if (k == NAME)
        return el_utf8_valid_size(text) == text.size;
    if (k == DEVICE || k == MMPROJ || k == BASE || k == CONFIG || k == CALIBRATION)
        return text.size > 0;
    if (k == MAX_PIXELS)
        return read_pixels(number, text);
    if (k == CACHE_SIZE)
        return el_parse_bytes(text, number);
    if (k != THREADS && k != CONCURRENCY && k != CONTEXT)
        return el_is_listed(number, keys[k].values, text);
    uint64_t count;
    if (!el_parse_unsigned(text, &count) || count < 1 ||
        count > (k == CONTEXT ? MAX_CONTEXT : MAX_THREADS))
        return false;
    *number = count;
    return true;
}

static size_t number_or(const eligo_options *options, key k, size_t fallback)
{
    size_t number;
    const char *value = options ? options->values[k] : NULL;
    return value && read_value(&number, k, el_str_of(value)) ? number : fallback;
}

el_settings el_settings_of(const eligo_options *options)
{
    const size_t readout = number_or(options, READOUT, SIZE_MAX);
    return (el_settings){
        .threads = number_or(options, THREADS, 0),
        .isa = (el_isa)number_or(options, ISA, EL_ISA_COUNT),
        .device = options && options->values[DEVICE] ? options->values[DEVICE] : "auto",
        .cache_size = number_or(options, CACHE_SIZE, DEFAULT_CACHE_SIZE),
        .precision = (el_precision)number_or(options, PRECISION, EL_PRECISION_INT8),
        .confidence = (el_confidence)number_or(options, CONFIDENCE, EL_CONFIDENCE_STANDARD),
        .max_pixels = number_or(options, MAX_PIXELS, 0),
        .spec.readout =
            readout == SIZE_MAX ? EL_READOUT_DEFAULT : (el_readout)(EL_READOUT_LETTERS + readout),
        .spec.projector = options ? options->values[MMPROJ] : NULL,
        .spec.family = options ? options->values[FAMILY] : NULL,
        .spec.context = number_or(options, CONTEXT, 0),
        .spec.base = options ? options->values[BASE] : NULL,
        .name = options ? options->values[NAME] : NULL};
}

const char *el_precision_name(el_precision precision)
{
    static const char names[][8] = {"int8", "bf16", "f32"};
    return names[precision];
}

static key find_key(const char *name)
{
    key k = 0;
    while (k < KEYS && (!name || strcmp(name, keys[k].name) != 0))
        k++;
    return k;
}

eligo_options *eligo_options_new(const eligo_options *from)
{
    eligo_options *options = el_new(1, sizeof *options);
    for (key k = 0; options && from && k < KEYS; k++) {
        if (from->values[k] &&
            eligo_options_set(options, keys[k].name, from->values[k], NULL) != ELIGO_OK) {
            eligo_options_free(options);
            return NULL;
        }
    }
    return options;
}

static bool set(eligo_options *options, const char *name, const char *value, el_error *err)
{
    const key k = find_key(name);
    size_t number;
    if (!options || !name || !value)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "the options, the key or the value is NULL");
    if (k == KEYS)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "there is no option \"%.100s\"", name);
    if (!read_value(&number, k, el_str_of(value)))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s cannot be \"%.100s\"; it takes %s", name, value,
                       keys[k].values);
    char *copy = el_copy(el_str_of(value));
    if (!copy)
        return el_fail_memory(err);
    free(options->values[k]);
    options->values[k] = copy;
    return true;
}

eligo_status eligo_options_set(eligo_options *options, const char *name, const char *value,
                               eligo_error **error)
{
    el_error err;
    return set(options, name, value, &err) ? ELIGO_OK : el_error_export(&err, error);
}

const char *eligo_options_get(const eligo_options *options, const char *name)
{
    const key k = find_key(name);
    return options && k < KEYS ? options->values[k] : NULL;
}

void eligo_options_free(eligo_options *options)
{
    for (key k = 0; options && k < KEYS; k++)
        free(options->values[k]);
    free(options);
}
