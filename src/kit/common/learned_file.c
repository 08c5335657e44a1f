/* The .learned file: safetensors, as docs/learning.md lists it. Its last eight bytes are a checksum
 * of all the others. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/number.h"
#include "kit/common/errors.h"
#include "kit/common/learned.h"
#include "kit/common/questions.h"
#include "protocol/identity.h"

#define FORMAT "eligo-learned"

enum { VERSION = 1, WORD = 8, MAX_WIDTH = 1 << 16, MAX_BYTES = 1 << 30 };

typedef struct {
    char name[40];
    void *data;
    size_t rows, columns; /* a vector has no rows */
    bool is_float;        /* F32, or else U64 */
} tensor;

enum { TENSORS_PER_HEAD = 4 };

static size_t bytes_of(const tensor *t)
{
    return el_max(t->rows, 1) * t->columns * (t->is_float ? sizeof(float) : WORD);
}

static tensor head_tensor(const el_learned *l, size_t index)
{
    static const char parts[TENSORS_PER_HEAD][10] = {"weights", "bias", "taught", "reliance"};
    const size_t question = index / TENSORS_PER_HEAD, part = index % TENSORS_PER_HEAD;
    el_learned_head *head = &l->heads[question];
    float *const data[] = {head->weights, head->bias, head->taught, &head->reliance};
    tensor t = {.data = data[part],
                .rows = data[part] == head->weights ? el_feature_count(l) : 0,
                .columns = data[part] == &head->reliance
                               ? 1
                               : el_question_at(l->questions, question).option_count,
                .is_float = true};
    snprintf(t.name, sizeof t.name, "heads.%zu.%s", question, parts[part]);
    return t;
}

static size_t head_tensor_count(const el_learned *l)
{
    return TENSORS_PER_HEAD * eligo_questions_count(l->questions);
}

/* ---- Writing ---- */

static void put_entry(el_buffer *header, const tensor *t, size_t offset)
{
    el_putf(header, ",\"%s\":{\"dtype\":\"%s\",\"shape\":[", t->name, t->is_float ? "F32" : "U64");
    if (t->rows)
        el_putf(header, "%zu,", t->rows);
    el_putf(header, "%zu],\"data_offsets\":[%zu,%zu]}", t->columns, offset, offset + bytes_of(t));
}

static void put_tensor(el_buffer *header, el_buffer *data, tensor t)
{
    put_entry(header, &t, data->size);
    if (bytes_of(&t))
        el_put_str(data, (el_str){t.data, bytes_of(&t)});
}

/* The format allows only strings here. */
static bool put_metadata(el_buffer *header, const el_learned *l, el_error *err)
{
    el_buffer identity = {0};
    eligo_error *error = NULL;
    char *questions;
    if (!el_check(eligo_questions_json(l->questions, &questions, &error), &error, err))
        return false;
    el_put_identity(&identity, &l->made_for);
    el_putf(header,
            "{\"__metadata__\":{\"format\":\"" FORMAT "\",\"version\":\"%d\",\"width\":\"%zu\"",
            VERSION, l->width);
    el_put_member_text(header, "model", l->base);
    for (size_t i = 0; i < EL_BASE_OPTIONS; i++)
        if (l->options[i])
            el_put_member_text(header, el_base_option(i), l->options[i]);
    el_put_member_str(header, "identity", el_buffer_str(&identity));
    el_put_member_text(header, "questions", questions);
    el_put(header, "}");
    header->failed |= identity.failed;
    el_buffer_free(&identity);
    eligo_string_free(questions);
    return true;
}

bool el_put_learned(el_buffer *out, const el_learned *l, el_error *err)
{
    el_buffer header = {0}, data = {0};
    const size_t start = out->size;
    const bool ok = put_metadata(&header, l, err);
    put_tensor(&header, &data, (tensor){"inputs", .data = l->inputs, .columns = l->input_count});
    for (size_t i = 0; i < head_tensor_count(l); i++)
        put_tensor(&header, &data, head_tensor(l, i));
    /* Readers want each tensor aligned, and no gap between two. */
    put_tensor(&header, &data,
               (tensor){"padding", .data = &(float){0}, .columns = data.size % WORD / sizeof(float),
                        .is_float = true});
    put_entry(&header, &(tensor){"checksum", .columns = 1}, data.size);
    el_putf(&header, "}%*s", (int)(WORD - 1 - header.size % WORD), "");
    el_put_str(out, (el_str){(const char *)&(uint64_t){header.size}, WORD});
    el_put_str(out, el_buffer_str(&header));
    el_put_str(out, el_buffer_str(&data));
    out->failed |= header.failed || data.failed;
    if (!out->failed) {
        const uint64_t checksum = el_hash(EL_HASH_START, out->data + start, out->size - start);
        el_put_str(out, (el_str){(const char *)&checksum, WORD});
    }
    el_buffer_free(&header);
    el_buffer_free(&data);
    return ok && el_buffer_ok(out, err);
}

/* ---- Reading ---- */

static bool refuse(const char *fault, el_error *err)
{
    return el_fail(err, ELIGO_ERR_FORMAT, "it is damaged: %s; copy it again, or run `eligo learn`",
                   fault);
}

/* A part that cannot be parsed is damage, unless memory is short. */
static bool or_refuse(bool ok, const char *fault, el_error *err)
{
    return ok || (err->status != ELIGO_ERR_MEMORY && refuse(fault, err));
}

static bool parse(const el_json **value, el_str text, el_arena *arena, el_error *err)
{
    return or_refuse(el_json_parse(value, arena, text, ELIGO_ERR_FORMAT, err),
                     "its header is not valid", err);
}

/* Its data is NULL unless the entry lies within `data`. */
static el_str bytes_of_entry(const el_json *entry, el_str data)
{
    const el_json *offsets = el_json_get(entry, "data_offsets");
    uint64_t start, end;
    if (!el_json_unsigned(el_json_at(offsets, 0), &start) ||
        !el_json_unsigned(el_json_at(offsets, 1), &end) || start > end || end > data.size)
        return (el_str){0};
    return (el_str){data.data + start, (size_t)(end - start)};
}

static bool read_tensor(tensor t, const el_json *header, el_str data, el_error *err)
{
    const el_json *entry = el_json_get(header, t.name);
    const el_str bytes = bytes_of_entry(entry, data);
    if (!bytes.data || bytes.size != bytes_of(&t) ||
        strcmp(el_member_text(entry, "dtype"), t.is_float ? "F32" : "U64") != 0)
        return refuse("a tensor is missing, or has the wrong size", err);
    memcpy(t.data, bytes.data, bytes.size);
    for (size_t i = 0; t.is_float && i < bytes.size / sizeof(float); i++)
        if (!isfinite(((const float *)t.data)[i]))
            return refuse("a weight is not a finite number", err);
    return true;
}

static bool teaches_an_option(const el_learned *l, size_t question)
{
    for (size_t k = 0; k < el_question_at(l->questions, question).option_count; k++)
        if (l->heads[question].taught[k] != 0)
            return true;
    return false;
}

static bool read_tensors(el_learned *l, const el_json *header, el_str data, el_error *err)
{
    if (el_option_total(l->questions) > data.size / sizeof(float) / el_feature_count(l))
        return refuse("it is too short for its questions", err);
    l->input_count = bytes_of_entry(el_json_get(header, "inputs"), data).size / WORD;
    l->inputs = el_arena_new(&l->arena, l->input_count, WORD);
    bool ok = (l->inputs || el_fail_memory(err)) && el_learned_allocate(l, err) &&
              read_tensor((tensor){"inputs", .data = l->inputs, .columns = l->input_count}, header,
                          data, err);
    for (size_t i = 0; ok && i < head_tensor_count(l); i++)
        ok = read_tensor(head_tensor(l, i), header, data, err);
    for (size_t i = 0; ok && i < eligo_questions_count(l->questions); i++)
        ok = teaches_an_option(l, i) || refuse("a head has no option", err);
    return ok;
}

static bool read_metadata(el_learned *l, const el_json *metadata, el_error *err)
{
    const el_str questions = el_json_str(el_json_get(metadata, "questions"));
    const el_json *identity;
    eligo_error *error = NULL;
    uint64_t width;
    l->base = el_member_text(metadata, "model");
    for (size_t i = 0; i < EL_BASE_OPTIONS; i++)
        if (*el_member_text(metadata, el_base_option(i)))
            l->options[i] = el_member_text(metadata, el_base_option(i));
    if (!parse(&identity, el_json_str(el_json_get(metadata, "identity")), &l->arena, err) ||
        !or_refuse(el_description_of_json(&l->made_for, identity, &l->arena, err) &&
                       el_check(eligo_questions_parse(&l->questions, questions.data, questions.size,
                                                      &error),
                                &error, err),
                   "its questions or its base are not valid", err))
        return false;
    if (!*l->base || !l->made_for.fingerprint || !l->made_for.family ||
        !el_parse_unsigned(el_json_str(el_json_get(metadata, "width")), &width) || !width ||
        width > MAX_WIDTH)
        return refuse("it does not name its base", err);
    l->width = (size_t)width;
    l->on_encoder = strcmp(l->made_for.family, "encoder") == 0;
    return true;
}

bool el_learned_parse(el_learned *l, el_str file, el_error *err)
{
    enum { OPENING_BYTES = 200 };
    const el_json *header;
    uint64_t length;
    if (file.size < 2 * (size_t)WORD ||
        !el_str_contains((el_str){file.data, el_min(file.size, OPENING_BYTES)}, FORMAT))
        return el_fail(err, ELIGO_ERR_FORMAT,
                       "it is damaged, or no file of learned heads; `eligo learn` writes one");
    const size_t checked = file.size - WORD;
    memcpy(&length, file.data, WORD);
    memcpy(&l->checksum, file.data + checked, WORD);
    if (length > checked - WORD || l->checksum != el_hash(EL_HASH_START, file.data, checked))
        return refuse("its checksum is wrong, so it was cut short or changed", err);
    if (!parse(&header, (el_str){file.data + WORD, (size_t)length}, &l->arena, err))
        return false;
    const el_json *metadata = el_json_get(header, "__metadata__");
    uint64_t version;
    if (!el_parse_unsigned(el_json_str(el_json_get(metadata, "version")), &version) ||
        version != VERSION)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "this Eligo reads version %d of learned heads; a later one needs a later "
                       "Eligo",
                       VERSION);
    const el_str data = {file.data + WORD + length, checked - WORD - (size_t)length};
    return read_metadata(l, metadata, err) && read_tensors(l, header, data, err);
}

bool el_learned_read(el_learned *l, const char *path, el_error *err)
{
    el_buffer file = {0};
    const bool ok = el_read_file(&file, path, MAX_BYTES, err) &&
                    (el_learned_parse(l, el_buffer_str(&file), err) || el_fail_in(err, "%s", path));
    el_buffer_free(&file);
    return ok;
}
