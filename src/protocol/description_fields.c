/* A description's fields by name: to JSON, through accessors, and back from either. */
#include <inttypes.h>
#include <math.h>
#include <stddef.h>

#include "base/number.h"
#include "protocol/identity.h"
#include "protocol/questions.h"

typedef enum { TEXT, COUNT, FLAG, REAL } field_type;

typedef struct {
    char key[24]; /* a dot leads into an array or an object */
    field_type type;
    size_t offset;
    bool summed; /* over inner deciders, and so written even if it is 0 */
} field;

/* NOLINTBEGIN(bugprone-macro-parentheses): an array takes a string without them */
#define NAMED(json_key, member, field_type) \
    .key = json_key, .type = (field_type), .offset = offsetof(el_description, member)
#define FIELD(member, field_type) NAMED(#member, member, field_type)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In the order of the JSON. Those of type REAL are a calibration's alone. */
static const field fields[] = {{FIELD(name, TEXT)},
                               {FIELD(url, TEXT)},
                               {FIELD(model, TEXT)},
                               {FIELD(concurrency, COUNT)},
                               {FIELD(orders, COUNT)},
                               {NAMED("temperatures.noul", temperatures[ELIGO_NOUL], REAL)},
                               {NAMED("temperatures.choice", temperatures[ELIGO_CHOICE], REAL)},
                               {NAMED("temperatures.score", temperatures[ELIGO_SCORE], REAL)},
                               {FIELD(threshold, REAL)},
                               {FIELD(family, TEXT)},
                               {FIELD(architecture, TEXT)},
                               {NAMED("inputs.image", sees_images, FLAG)},
                               {NAMED("inputs.video", sees_video, FLAG)},
                               {FIELD(context, COUNT)},
                               {FIELD(attention, TEXT)},
                               {FIELD(joint, FLAG)},
                               {FIELD(remote, FLAG)},
                               {FIELD(readout, TEXT)},
                               {FIELD(layers, COUNT)},
                               {FIELD(width, COUNT)},
                               {FIELD(vocabulary, COUNT)},
                               {FIELD(weight_type, TEXT)},
                               {FIELD(layer_parameters, COUNT)},
                               {FIELD(format, TEXT)},
                               {FIELD(path, TEXT)},
                               {FIELD(file_bytes, COUNT), .summed = true},
                               {NAMED("identity", fingerprint, TEXT)},
                               {FIELD(precision, TEXT)},
                               {FIELD(weight_bytes, COUNT)},
                               {FIELD(memory_bytes, COUNT), .summed = true},
                               {FIELD(gpu_bytes, COUNT), .summed = true},
                               {FIELD(features, COUNT)},
                               {FIELD(base, TEXT)},
                               {FIELD(mmproj, TEXT)},
                               {FIELD(tower_bytes, COUNT), .summed = true},
                               {FIELD(max_pixels, COUNT)},
                               {FIELD(notice, TEXT)},
                               {FIELD(device, TEXT)},
                               {FIELD(device_note, TEXT)}};

static const char kinds[][12] = {
    [EL_REMOTE] = "remote",         [EL_CASCADE] = "cascade", [EL_AVERAGE] = "average",
    [EL_CALIBRATED] = "calibrated", [EL_LEARNED] = "learned", [EL_OTHER_KIND] = "other"};

static const void *place_of(const el_description *d, const field *f)
{
    return (const char *)d + f->offset;
}

static const char *text_of(const el_description *d, const field *f)
{
    return f && f->type == TEXT ? *(const char *const *)place_of(d, f) : NULL;
}

/* NaN if it does not apply. */
static double number_of(const el_description *d, const field *f)
{
    if (!f || f->type == TEXT)
        return NAN;
    if (f->type == FLAG)
        return *(const bool *)place_of(d, f);
    if (f->type == REAL)
        return d->kind == EL_CALIBRATED ? *(const double *)place_of(d, f) : NAN;
    const uint64_t count = *(const uint64_t *)place_of(d, f);
    return count || (f->summed && d->inner_count) ? (double)count : NAN;
}

/* ---- To JSON ---- */

static void put_inputs(el_buffer *out, const el_description *d)
{
    el_putf(out, ",\"inputs\":[\"text\",\"json\"%s%s]", d->sees_images ? ",\"image\"" : "",
            d->sees_video ? ",\"video\"" : "");
}

static void put_field(el_buffer *out, const el_description *d, const field *f)
{
    const double number = number_of(d, f);
    const bool unsaid = place_of(d, f) == &d->remote && d->kind == EL_LOCAL_MODEL;
    if (place_of(d, f) == &d->sees_images)
        put_inputs(out, d);
    if (unsaid || strchr(f->key, '.'))
        return;
    if (text_of(d, f))
        el_put_member_text(out, f->key, text_of(d, f));
    else if (f->type == FLAG)
        el_put_member_flag(out, f->key, number != 0);
    else if (f->type == COUNT && !isnan(number))
        el_put_member_count(out, f->key, (uint64_t)number);
    else if (!isnan(number))
        el_put_member_double(out, f->key, number);
}

static void put_parts(el_buffer *out, const el_description *d)
{
    if (d->kind == EL_CALIBRATED) {
        el_put(out, ",\"temperatures\":{");
        for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
            el_put_member_double(out, el_question_type_name(type), d->temperatures[type]);
        el_put(out, "}");
    }
    if (d->kind == EL_CASCADE) {
        el_put(out, ",\"thresholds\":[");
        for (size_t i = 0; i + 1 < d->inner_count; i++) {
            el_put_json_comma(out);
            el_put_double(out, d->stage_thresholds[i]);
        }
        el_put(out, "]");
    }
    el_put(out, ",\"over\":[");
    for (size_t i = 0; i < d->inner_count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_description(out, &d->inner[i]);
        el_put(out, "}");
    }
    el_put(out, "]");
}

void el_put_description(el_buffer *out, const el_description *d)
{
    for (const field *f = fields; f < fields + EL_COUNT(fields); f++) {
        put_field(out, d, f);
        if (place_of(d, f) == &d->name && d->kind != EL_LOCAL_MODEL)
            el_put_member_text(out, "kind", kinds[d->kind]);
        if (place_of(d, f) == &d->fingerprint)
            el_putf(out, ",\"full_identity\":\"%016" PRIx64 "\"", el_identity(d));
    }
    if (d->inner_count)
        put_parts(out, d);
}

/* ---- Accessors ---- */

static const field *field_named(const char *key)
{
    for (const field *f = fields; f < fields + EL_COUNT(fields); f++)
        if (strcmp(f->key, key) == 0)
            return f;
    return NULL;
}

/* If *key starts with `list`, a dot and an index below `count`, reads the index and moves on past
 * it and its dot. */
static bool take_index(size_t *index, el_str *key, const char *list, size_t count)
{
    el_str rest = *key;
    uint64_t number;
    if (!el_str_is(el_str_next(&rest, '.'), list) ||
        !el_parse_unsigned(el_str_next(&rest, '.'), &number) || number >= count)
        return false;
    *index = (size_t)number;
    *key = rest;
    return true;
}

static const el_description *descend(const el_description *d, el_str *key)
{
    for (size_t index; take_index(&index, key, "over", d->inner_count);)
        d = &d->inner[index];
    return d;
}

const char *el_description_text(const el_description *d, const char *path)
{
    el_str key = el_str_of(path);
    d = descend(d, &key);
    if (el_str_is(key, "kind"))
        return d->kind == EL_LOCAL_MODEL ? NULL : kinds[d->kind];
    return text_of(d, field_named(key.data));
}

double el_description_number(const el_description *d, const char *path)
{
    el_str key = el_str_of(path);
    size_t stage;
    d = descend(d, &key);
    if (el_str_is(key, "over"))
        return (double)d->inner_count;
    if (d->kind == EL_CASCADE && d->inner_count &&
        take_index(&stage, &key, "thresholds", d->inner_count - 1))
        return key.size ? NAN : d->stage_thresholds[stage];
    return number_of(d, field_named(key.data));
}

/* ---- Reading ---- */

typedef struct {
    el_description_source source;
    el_arena *arena;
    el_buffer key; /* begins with the path to the description that is being read */
    size_t parts;  /* so far, below the outermost */
} reader;

static const char *read_text(reader *r, const char *name)
{
    const size_t path = r->key.size;
    el_put(&r->key, name);
    const char *text = r->source.text(r->source.handle, el_buffer_str(&r->key).data);
    el_buffer_cut(&r->key, path);
    return text;
}

static double read_number(reader *r, const char *name)
{
    const size_t path = r->key.size;
    el_put(&r->key, name);
    const double number = r->source.number(r->source.handle, el_buffer_str(&r->key).data);
    el_buffer_cut(&r->key, path);
    return number;
}

static uint64_t as_count(double number)
{
    return number >= 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static bool read_field(el_description *d, const field *f, reader *r)
{
    void *place = (char *)d + f->offset;
    if (f->type == TEXT) {
        const char *text = read_text(r, f->key);
        const char *copy = text ? el_arena_copy(r->arena, el_str_of(text)) : NULL;
        *(const char **)place = copy;
        return copy || !text;
    }
    const double number = read_number(r, f->key);
    if (f->type == COUNT)
        *(uint64_t *)place = as_count(number);
    else if (f->type == FLAG)
        *(bool *)place = number > 0;
    else
        *(double *)place = number;
    return true;
}

static el_decider_kind kind_named(const char *name)
{
    el_decider_kind kind = name ? EL_REMOTE : EL_LOCAL_MODEL;
    while (name && kind < EL_OTHER_KIND && strcmp(name, kinds[kind]) != 0)
        kind++;
    return kind;
}

/* False when out of memory, or if there are too many parts. */
static bool read_description(el_description *d, reader *r)
{
    const size_t path = r->key.size, count = (size_t)as_count(read_number(r, "over"));
    r->parts += count;
    if (r->parts > EL_MAX_PARTS)
        return false;
    el_description *inner = el_arena_new(r->arena, count, sizeof *inner);
    double *thresholds = el_arena_new(r->arena, count, sizeof *thresholds);
    bool ok = inner && thresholds;
    *d = (el_description){.kind = kind_named(read_text(r, "kind")),
                          .inner = inner,
                          .inner_count = count,
                          .stage_thresholds = thresholds};
    for (const field *f = fields; ok && f < fields + EL_COUNT(fields); f++)
        ok = read_field(d, f, r);
    for (size_t i = 0; ok && i < count; i++) {
        el_putf(&r->key, "thresholds.%zu", i);
        thresholds[i] = read_number(r, "");
        el_buffer_cut(&r->key, path);
        el_putf(&r->key, "over.%zu.", i);
        ok = !r->key.failed && read_description(&inner[i], r);
        el_buffer_cut(&r->key, path);
    }
    return ok && !r->key.failed;
}

bool el_description_read(el_description *d, el_description_source source, el_arena *arena,
                         el_error *err)
{
    reader r = {.source = source, .arena = arena};
    const bool ok = read_description(d, &r);
    el_buffer_free(&r.key);
    if (!ok)
        *d = (el_description){0};
    if (r.parts > EL_MAX_PARTS)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "a decider's description has over %d parts",
                       EL_MAX_PARTS);
    return ok || el_fail_memory(err);
}

static const char *struct_text(const void *d, const char *path)
{
    return el_description_text(d, path);
}

static double struct_number(const void *d, const char *path)
{
    return el_description_number(d, path);
}

bool el_description_copy(el_description *d, const el_description *from, el_arena *arena,
                         el_error *err)
{
    const el_description_source source = {
        .text = struct_text, .number = struct_number, .handle = from};
    return el_description_read(d, source, arena, err);
}

/* ---- JSON as a source ---- */

/* In an array, a step is an index, or else a string whose presence is asked about. */
static const el_json *step_into(const el_json *value, el_str step)
{
    static const el_json present = {.type = EL_JSON_TRUE};
    uint64_t index;
    if (el_json_is(value, EL_JSON_ARRAY) && el_parse_unsigned(step, &index))
        return el_json_at(value, (size_t)index);
    for (size_t i = 0; i < el_json_size(value, EL_JSON_ARRAY); i++)
        if (el_str_equal(el_json_str(&value->items[i]), step))
            return &present;
    for (size_t i = 0; i < el_json_size(value, EL_JSON_OBJECT); i++)
        if (el_str_equal(el_json_key(value, i), step))
            return el_json_value(value, i);
    return NULL;
}

static const el_json *json_at(const el_json *value, const char *path)
{
    for (el_str rest = el_str_of(path); rest.size;)
        value = step_into(value, el_str_next(&rest, '.'));
    return value;
}

static const char *json_text(const void *object, const char *path)
{
    const el_json *value = json_at(object, path);
    return el_json_is(value, EL_JSON_STRING) ? value->text : NULL;
}

static double json_number(const void *object, const char *path)
{
    const el_json *value = json_at(object, path);
    double number;
    if (el_json_is(value, EL_JSON_TRUE))
        return 1;
    if (el_str_ends(el_str_of(path), "over"))
        return (double)el_json_size(value, EL_JSON_ARRAY);
    return el_json_double(value, &number) ? number : NAN;
}

bool el_description_of_json(el_description *d, const el_json *object, el_arena *arena,
                            el_error *err)
{
    const el_description_source source = {
        .text = json_text, .number = json_number, .handle = object};
    return el_description_read(d, source, arena, err);
}
