#include "workbench/workbook/workbook.h"

#include <assert.h>
#include <string.h>

#include "base/map.h"
#include "base/number.h"
#include "workbench/workbook/number_format.h"
#include "workbench/workbook/text.h"

enum { MAX_ENTRIES = 100000 }; /* of relationships, sheets or formats */

typedef struct {
    const char *type, *part;
} relationship;

typedef struct {
    xl_workbook *book;
    el_str folder; /* that targets count from, with its slash */
    relationship *relationships;
    size_t count, capacity;
    el_map by_id;

    const char **codes; /* the workbook's own formats */
    size_t code_count, code_capacity;
    el_map codes_by_id;
    bool in_formats, in_cell_styles;
    xl_string string;
    el_error *err;
} loader;

static bool is(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

static const char *keep(loader *l, const char *text)
{
    return el_arena_copy(&l->book->arena, el_str_of(text));
}

static bool make_room(loader *l, void *array, size_t *capacity, size_t count, size_t size)
{
    return (count < MAX_ENTRIES || xl_fail_damaged(l->err, "it has too many sheets or formats")) &&
           (el_reserve(array, capacity, count + 1, size) || el_fail_memory(l->err));
}

/* ---- Which part is which ---- */

static bool on_relationship(void *context, xl_part *part, const char *name, const char **attributes)
{
    loader *l = context;
    const char *target = xl_attribute(attributes, "Target");
    (void)part;
    if (!is(name, "Relationship"))
        return true;
    if (!make_room(l, &l->relationships, &l->capacity, l->count, sizeof(relationship)))
        return false;
    const relationship r = {.type = keep(l, xl_attribute(attributes, "Type")),
                            .part = *target == '/' ? keep(l, target + 1)
                                                   : el_arena_format(&l->book->arena, "%.*s%s",
                                                                     EL_SHOW(l->folder), target)};
    if (!r.type || !r.part ||
        el_map_add(&l->by_id, el_str_of(xl_attribute(attributes, "Id")), l->count) == SIZE_MAX)
        return el_fail_memory(l->err);
    l->relationships[l->count++] = r;
    return true;
}

/* Those of a part, or with "" of the package. */
static bool read_relationships(loader *l, const char *of)
{
    const char *slash = strrchr(of, '/');
    l->folder = (el_str){of, slash ? (size_t)(slash + 1 - of) : 0};
    l->count = 0;
    el_map_free(&l->by_id);
    const char *name = el_arena_format(&l->book->arena, "%.*s_rels/%s.rels", EL_SHOW(l->folder),
                                       of + l->folder.size);
    return (name || el_fail_memory(l->err)) &&
           xl_read_part(&l->book->package, name,
                        (xl_handlers){.start = on_relationship, .context = l}, l->err);
}

/* NULL if there is none. */
static const char *part_of_type(const loader *l, const char *type)
{
    for (size_t i = 0; i < l->count; i++)
        if (el_str_ends(el_str_of(l->relationships[i].type), type))
            return l->relationships[i].part;
    return NULL;
}

static bool on_workbook(void *context, xl_part *part, const char *name, const char **attributes)
{
    loader *l = context;
    xl_workbook *b = l->book;
    (void)part;
    if (is(name, "workbookPr"))
        b->counts_from_1904 |=
            el_is_listed(NULL, "1, true", el_str_of(xl_attribute(attributes, "date1904")));
    if (!is(name, "sheet"))
        return true;
    const size_t index = el_map_get(&l->by_id, el_str_of(xl_attribute(attributes, "id")));
    if (index == SIZE_MAX || !el_str_ends(el_str_of(l->relationships[index].type), "/worksheet"))
        return true;
    if (!make_room(l, &b->sheets, &b->sheet_capacity, b->sheet_count, sizeof *b->sheets))
        return false;
    const char *state = xl_attribute(attributes, "state");
    const xl_sheet_entry sheet = {.name = keep(l, xl_attribute(attributes, "name")),
                                  .part = l->relationships[index].part,
                                  .is_hidden = *state && !is(state, "visible")};
    b->sheets[b->sheet_count++] = sheet;
    return sheet.name || el_fail_memory(l->err);
}

/* ---- Number formats ---- */

static bool add_code(loader *l, el_str id, const char *code)
{
    enum { MAX_CODE_BYTES = 1024 }; /* Excel allows 255 characters */
    if (!make_room(l, &l->codes, &l->code_capacity, l->code_count, sizeof *l->codes))
        return false;
    const bool is_general =
        strlen(code) > MAX_CODE_BYTES || el_str_is_nocase(el_str_of(code), "General");
    l->codes[l->code_count] = is_general ? NULL : keep(l, code);
    return ((is_general || l->codes[l->code_count]) &&
            el_map_add(&l->codes_by_id, id, l->code_count++) != SIZE_MAX) ||
           el_fail_memory(l->err);
}

static bool on_style(void *context, xl_part *part, const char *name, const char **attributes)
{
    loader *l = context;
    xl_workbook *b = l->book;
    const el_str id = el_str_of(xl_attribute(attributes, "numFmtId"));
    uint64_t number = 0;
    (void)part;
    l->in_formats |= is(name, "numFmts");
    l->in_cell_styles |= is(name, "cellXfs");
    if (l->in_formats && is(name, "numFmt"))
        return add_code(l, id, xl_attribute(attributes, "formatCode"));
    if (!l->in_cell_styles || !is(name, "xf"))
        return true;
    if (!make_room(l, &b->formats, &b->format_capacity, b->format_count, sizeof *b->formats))
        return false;
    const size_t own = el_map_get(&l->codes_by_id, id);
    el_parse_unsigned(id, &number);
    b->formats[b->format_count++] = own == SIZE_MAX ? xl_built_in_format(number) : l->codes[own];
    return true;
}

static bool after_style(void *context, xl_part *part, const char *name)
{
    loader *l = context;
    (void)part;
    l->in_formats &= !is(name, "numFmts");
    l->in_cell_styles &= !is(name, "cellXfs");
    return true;
}

/* ---- Shared strings ---- */

static bool on_string(void *context, xl_part *part, const char *name, const char **attributes)
{
    (void)attributes;
    xl_string_start(&((loader *)context)->string, part, name);
    return true;
}

static bool after_string(void *context, xl_part *part, const char *name)
{
    loader *l = context;
    xl_workbook *b = l->book;
    (void)part;
    xl_string_end(&l->string, name);
    if (!is(name, "si"))
        return true;
    if (!el_reserve(&b->string_starts, &b->string_capacity, b->string_count + 1, sizeof(size_t)))
        return el_fail_memory(l->err);
    b->string_starts[b->string_count++] = b->strings.size;
    xl_put_unescaped(&b->strings, el_buffer_str(&l->string.text));
    el_put_char(&b->strings, '\0');
    el_buffer_cut(&l->string.text, 0);
    return el_buffer_ok(&b->strings, l->err);
}

el_str xl_shared_string(const xl_workbook *b, size_t index)
{
    assert(index < b->string_count);
    return el_str_of(b->strings.data + b->string_starts[index]);
}

/* ---- The whole ---- */

static bool refuse_other_archive(const xl_package *package, el_error *err)
{
    static const struct {
        const char *part, *name;
    } known[] = {{"xl/workbook.bin", "a binary workbook (.xlsb)"},
                 {"content.xml", "an OpenDocument file, such as .ods"},
                 {"Index/Document.iwa", "a Numbers or Pages document"},
                 {"word/document.xml", "a Word document"},
                 {"ppt/presentation.xml", "a PowerPoint file"}};
    for (size_t i = 0; i < EL_COUNT(known); i++)
        if (xl_has_part(package, known[i].part))
            return el_fail(err, ELIGO_ERR_REQUEST, "this is %s; save the table as .xlsx or CSV",
                           known[i].name);
    return xl_has_part(package, "_rels/.rels") ||
           el_fail(err, ELIGO_ERR_REQUEST,
                   "this is a zip archive, and no workbook; unpack it, or use gzip");
}

static bool load(loader *l)
{
    const xl_package *package = &l->book->package;
    if (!refuse_other_archive(package, l->err) || !read_relationships(l, ""))
        return false;
    const char *root = part_of_type(l, "/officeDocument");
    if (!root)
        return xl_fail_damaged(l->err, "it names no main part");
    if (!read_relationships(l, root) ||
        !xl_read_part(package, root, (xl_handlers){.start = on_workbook, .context = l}, l->err))
        return false;
    const char *styles = part_of_type(l, "/styles"), *strings = part_of_type(l, "/sharedStrings");
    const xl_handlers for_styles = {.start = on_style, .end = after_style, .context = l},
                      for_strings = {.start = on_string, .end = after_string, .context = l};
    return (l->book->sheet_count ||
            el_fail(l->err, ELIGO_ERR_REQUEST, "it has no sheet of cells")) &&
           (!styles || xl_read_part(package, styles, for_styles, l->err)) &&
           (!strings || !xl_has_part(package, strings) ||
            xl_read_part(package, strings, for_strings, l->err));
}

bool xl_workbook_open(xl_workbook *b, el_str bytes, el_error *err)
{
    loader l = {.book = b, .err = err};
    *b = (xl_workbook){.sheet_count = 0};
    const bool ok = xl_package_open(&b->package, bytes, err) && load(&l);
    free(l.relationships);
    free(l.codes);
    el_map_free(&l.by_id);
    el_map_free(&l.codes_by_id);
    el_buffer_free(&l.string.text);
    return ok;
}

void xl_workbook_close(xl_workbook *b)
{
    xl_package_close(&b->package);
    free(b->sheets);
    free(b->formats);
    free(b->string_starts);
    el_buffer_free(&b->strings);
    el_arena_free(&b->arena);
}
