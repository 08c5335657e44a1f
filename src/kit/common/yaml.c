#include "kit/common/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/map.h"
#include "kit/common/yaml_scalar.h"

/* A value, with its size and depth after aliases are expanded. These are bounded, against "billion
 * laughs" documents. */
typedef struct {
    el_json json;
    size_t bytes, values, depth;
} node;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    el_str text;
    el_arena *arena;
    el_map anchors; /* from a name to its place in `anchored` */
    node *anchored;
    size_t anchored_count, anchored_capacity;
    size_t values; /* so far, with each alias and each merge expanded */
    const el_yaml_mark **marks;
    size_t limit;
    el_error *err;
} reader;

typedef struct {
    el_json *items;
    size_t count, capacity;
} list;

static bool refuse_at(const reader *r, yaml_mark_t mark, const char *what, el_str subject)
{
    return el_fail(r->err, ELIGO_ERR_REQUEST, "line %zu, column %zu: %s%.*s", mark.line + 1,
                   mark.column + 1, what, EL_SHOW(subject));
}

static bool refuse(const reader *r, const char *what)
{
    return refuse_at(r, r->event.start_mark, what, el_str_of(""));
}

static const char *hint_for(const reader *r)
{
    const char *problem = r->parser.problem;
    if (strstr(problem, "mapping values"))
        return "; a key's colon needs a plain space after it, and text with \": \" goes in quotes";
    if (!strstr(problem, "cannot start"))
        return "";
    size_t at = 0; /* libyaml's index counts characters, not bytes */
    for (size_t left = r->parser.problem_mark.index; left && at < r->text.size; left--)
        for (at++; at < r->text.size && (r->text.data[at] & 0xC0) == 0x80;)
            at++;
    const el_str rest = {r->text.data + at, r->text.size - at};
    if (el_str_starts(rest, "\t"))
        return "; indent with spaces, not tabs";
    if (el_str_starts(rest, "```"))
        return "; remove the Markdown fence (```)";
    return "; put the text in quotes";
}

static bool advance(reader *r)
{
    const yaml_parser_t *p = &r->parser;
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return true;
    if (p->error == YAML_MEMORY_ERROR)
        return el_fail_memory(r->err);
    if (p->error == YAML_READER_ERROR)
        return el_fail(r->err, ELIGO_ERR_REQUEST, "byte %zu: %s", p->problem_offset, p->problem);
    return refuse_at(r, p->problem_mark, p->problem, el_str_of(hint_for(r)));
}

static bool append(const reader *r, list *l, el_json item)
{
    if (!el_reserve(&l->items, &l->capacity, l->count + 1, sizeof item))
        return el_fail_memory(r->err);
    l->items[l->count++] = item;
    return true;
}

static bool count_values(reader *r, size_t more)
{
    r->values += more;
    return r->values <= EL_JSON_MAX_VALUES ||
           el_fail_over(r->err, ELIGO_ERR_TOO_LONG, EL_JSON_MAX_VALUES,
                        "line %zu: the document is too large: with its aliases and merges "
                        "expanded, it has more than %d values",
                        r->event.start_mark.line + 1, EL_JSON_MAX_VALUES);
}

static bool read_scalar(reader *r, node *out, bool key)
{
    const el_str text = {(const char *)r->event.data.scalar.value, r->event.data.scalar.length};
    const char *tag = (const char *)r->event.data.scalar.tag;
    *out = (node){.json = {.type = EL_JSON_STRING,
                           .count = (uint32_t)text.size,
                           .text = el_arena_copy(r->arena, text)},
                  .bytes = text.size + 1};
    if (!out->json.text)
        return el_fail_memory(r->err);
    if (tag && !el_str_starts(el_str_of(tag), "tag:yaml.org,2002:"))
        return refuse_at(r, r->event.start_mark, "put the text in quotes; there is no tag ",
                         el_str_of(tag));
    const bool typed = tag ? strcmp(tag, YAML_STR_TAG) != 0
                           : r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return key || !typed || el_yaml_resolve(&out->json, r->arena, r->err);
}

static bool read_node(reader *r, node *out, size_t depth, bool key);

static bool add_new_members(reader *r, list *members, el_map *keys, const el_json *from)
{
    for (size_t i = 0; i < el_json_size(from, EL_JSON_ARRAY); i++)
        if (!add_new_members(r, members, keys, &from->items[i]))
            return false;
    if (!count_values(r, el_json_size(from, EL_JSON_OBJECT)))
        return false;
    for (size_t i = 0; i < el_json_size(from, EL_JSON_OBJECT); i++) {
        const size_t at = el_map_add(keys, el_json_key(from, i), members->count);
        if (at == SIZE_MAX)
            return el_fail_memory(r->err);
        if (at == members->count && !(append(r, members, from->items[2 * i]) &&
                                      append(r, members, *el_json_value(from, i))))
            return false;
    }
    return true;
}

/* Applies a merge key (<<): adds the members of a mapping, or of a sequence of mappings, whose keys
 * are not there yet. */
static bool merge(reader *r, list *members, const el_json *from)
{
    el_map keys = {0}; /* to their places in `members` */
    bool ok = true;
    for (size_t at = 0; ok && at < members->count; at += 2)
        ok = el_map_add(&keys, el_json_str(&members->items[at]), at) != SIZE_MAX ||
             el_fail_memory(r->err);
    ok = ok && add_new_members(r, members, &keys, from);
    el_map_free(&keys);
    return ok;
}

static bool read_items(reader *r, node *out, list *items, size_t depth)
{
    const bool mapping = out->json.type == EL_JSON_OBJECT;
    el_json merged = {0};
    while (advance(r)) {
        node item;
        if (r->event.type == YAML_MAPPING_END_EVENT || r->event.type == YAML_SEQUENCE_END_EVENT)
            return !merged.type || merge(r, items, &merged);
        const bool key = mapping && items->count % 2 == 0;
        if (!read_node(r, &item, depth + 1, key))
            return false;
        if (key && item.json.type != EL_JSON_STRING)
            return refuse(r, "a key must be text");
        out->bytes += item.bytes;
        out->depth = el_max(out->depth, item.depth + 1);
        if (out->bytes > r->limit || out->depth > EL_JSON_MAX_DEPTH)
            return refuse(r, "aliases make the document too large or too deep");
        if (mapping && !key && item.json.type >= EL_JSON_ARRAY && !merged.type &&
            el_str_is(el_json_str(&items->items[items->count - 1]), "<<")) {
            merged = item.json;
            items->count--;
        } else if (!append(r, items, item.json)) {
            return false;
        }
    }
    return false;
}

static bool check_keys(const reader *r, const el_json *object, yaml_mark_t start)
{
    size_t i;
    if (!el_json_find_repeat(object, &i))
        return el_fail_memory(r->err);
    return i == object->count ||
           refuse_at(r, start, "this mapping repeats the key ", el_json_key(object, i));
}

static bool read_collection(reader *r, node *out, size_t depth)
{
    const bool mapping = r->event.type == YAML_MAPPING_START_EVENT;
    const yaml_mark_t start = r->event.start_mark;
    list items = {0};
    *out =
        (node){.json = {.type = mapping ? EL_JSON_OBJECT : EL_JSON_ARRAY}, .bytes = 2, .depth = 1};
    bool ok = read_items(r, out, &items, depth);
    el_json *copy = ok ? el_arena_new(r->arena, items.count + 1, sizeof *copy) : NULL;
    ok = ok && (copy || el_fail_memory(r->err));
    for (size_t i = 0; ok && i < items.count; i++)
        copy[i] = items.items[i];
    out->json.items = copy;
    out->json.count = (uint32_t)(mapping ? items.count / 2 : items.count);
    free(items.items);
    return ok && (!mapping || check_keys(r, &out->json, start));
}

static bool read_alias(reader *r, node *out)
{
    const el_str name = el_str_of((const char *)r->event.data.alias.anchor);
    const size_t index = el_map_get(&r->anchors, name);
    if (index >= r->anchored_count)
        return refuse_at(r, r->event.start_mark, "there is no anchor named ", name);
    *out = r->anchored[index];
    return count_values(r, out->values);
}

/* It takes the place of an earlier anchor of that name. */
static bool add_anchor(reader *r, const char *name, const node *value)
{
    size_t *index = el_map_at(&r->anchors, el_str_of(name));
    if (!index ||
        !el_reserve(&r->anchored, &r->anchored_capacity, r->anchored_count + 1, sizeof *value))
        return el_fail_memory(r->err);
    *index = r->anchored_count++;
    r->anchored[*index] = *value;
    return true;
}

static bool record_line(const reader *r, const el_json *value, size_t line)
{
    el_yaml_mark *added = r->marks ? el_arena_new(r->arena, 1, sizeof *added) : NULL;
    if (added) {
        *added = (el_yaml_mark){.content = value->text, .line = line, .previous = *r->marks};
        *r->marks = added;
    }
    return added || !r->marks || el_fail_memory(r->err);
}

/* Starts at the node's first event, and ends at its last. */
static bool read_node(reader *r, node *out, size_t depth, bool key)
{
    const yaml_event_t *e = &r->event;
    if (e->type == YAML_ALIAS_EVENT)
        return read_alias(r, out);
    if (depth > EL_JSON_MAX_DEPTH)
        return refuse(r, "nested more than 128 levels deep");
    const bool scalar = e->type == YAML_SCALAR_EVENT;
    const yaml_char_t *label;
    if (scalar)
        label = e->data.scalar.anchor;
    else if (e->type == YAML_MAPPING_START_EVENT)
        label = e->data.mapping_start.anchor;
    else
        label = e->data.sequence_start.anchor;
    const char *name = label ? el_arena_copy(r->arena, el_str_of((const char *)label)) : NULL;
    if (label && !name)
        return el_fail_memory(r->err);
    const size_t line = e->start_mark.line + 1, values_before = r->values;
    if (!count_values(r, !key) ||
        !(scalar ? read_scalar(r, out, key) : read_collection(r, out, depth)))
        return false;
    out->values = el_max(r->values - values_before, 1);
    return record_line(r, &out->json, line) && (!name || add_anchor(r, name, out));
}

/* Skips empty documents, such as a stray "---" makes. */
static bool read_stream(reader *r, el_json *root)
{
    while (advance(r)) {
        node document;
        if (r->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const yaml_mark_t start = r->event.start_mark;
        if (!advance(r) || !read_node(r, &document, 0, false))
            return false;
        if (document.json.type == EL_JSON_NULL)
            continue;
        if (root->type != EL_JSON_NULL)
            return refuse_at(r, start, "the file holds a second document", el_str_of(""));
        *root = document.json;
    }
    return false;
}

bool el_yaml_parse(const el_json **root, el_arena *arena, el_str text, size_t limit,
                   const el_yaml_mark **marks, el_error *err)
{
    reader r = {.text = text, .arena = arena, .marks = marks, .limit = limit, .err = err};
    el_json *value = el_arena_new(arena, 1, sizeof *value);
    *root = value;
    if (!value || !yaml_parser_initialize(&r.parser))
        return el_fail_memory(err);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)text.data, text.size);
    const bool ok = read_stream(&r, value);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    el_map_free(&r.anchors);
    free(r.anchored);
    return ok;
}
