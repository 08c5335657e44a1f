#include "workbench/workbook/package.h"

#include <expat.h>
#include <inttypes.h>
#include <string.h>
#include <zip.h>

#include "base/memory.h"

/* Sheets pack to about a tenth, and deflate can reach a thousandth. */
enum { MAX_RATIO = 200, ALWAYS_ALLOWED_BYTES = 64 << 20, MAX_HELD_BYTES = 1 << 30 };
/* Expat keeps every open element, and scans an unfinished tag again for each block. */
enum { BLOCK_BYTES = 65536, MAX_DEPTH = 100, MAX_TAG_BYTES = 4 << 20 };

struct xl_part {
    char name[128]; /* for messages */
    zip_file_t *file;
    XML_Parser parser;
    xl_handlers handlers;
    el_buffer *text;
    uint64_t bytes_left;
    size_t depth, bytes_since_event;
    bool is_paused, has_failed, has_all;
    el_error *err;
};

bool xl_package_open(xl_package *p, el_str bytes, el_error *err)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
    p->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    p->max_part_bytes = el_max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * bytes.size);
    if (!p->zip) {
        zip_source_free(source);
        el_error_set(err, ELIGO_ERR_REQUEST,
                     "this is a workbook or a zip archive that is truncated or damaged (%s)",
                     zip_error_strerror(&error));
    }
    zip_error_fini(&error);
    return p->zip;
}

void xl_package_close(xl_package *p)
{
    if (p->zip)
        zip_discard(p->zip);
}

bool xl_has_part(const xl_package *p, const char *name)
{
    return zip_name_locate(p->zip, name, ZIP_FL_NOCASE) >= 0;
}

static const char *without_prefix(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *xl_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(without_prefix(*attributes), name) == 0)
            return attributes[1];
    return "";
}

void xl_collect(xl_part *part, el_buffer *text)
{
    part->text = text;
}

void xl_pause(xl_part *part)
{
    XML_StopParser(part->parser, XML_TRUE);
}

/* Expat may call one more handler after it is stopped. */
static void go_on_if(xl_part *part, bool ok)
{
    part->bytes_since_event = 0;
    if (!ok && !part->has_failed)
        XML_StopParser(part->parser, XML_FALSE);
    part->has_failed |= !ok;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    xl_part *part = context;
    const xl_handlers *h = &part->handlers;
    part->depth++;
    go_on_if(part, !part->has_failed &&
                       (part->depth <= MAX_DEPTH ||
                        xl_fail_damaged(part->err, "%s is nested too deeply", part->name)) &&
                       h->start(h->context, part, without_prefix(name), attributes));
}

static void on_end(void *context, const char *name)
{
    xl_part *part = context;
    const xl_handlers *h = &part->handlers;
    part->depth--;
    part->text = NULL;
    go_on_if(part,
             !part->has_failed && (!h->end || h->end(h->context, part, without_prefix(name))));
}

static void on_text(void *context, const char *text, int size)
{
    xl_part *part = context;
    if (part->text)
        el_put_str(part->text, (el_str){text, (size_t)size});
    go_on_if(part, !part->text || el_buffer_ok(part->text, part->err));
}

/* A workbook has none, and one could define entities that expand without bound. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    xl_part *part = context;
    (void)name, (void)system, (void)public, (void)has_subset;
    go_on_if(part, xl_fail_damaged(part->err, "%s has a DOCTYPE", part->name));
}

bool xl_part_open(xl_part **out, const xl_package *p, const char *name, uint64_t max_bytes,
                  xl_handlers handlers, el_error *err)
{
    xl_part *part = *out = el_new(1, sizeof *part);
    const uint64_t limit = max_bytes < p->max_part_bytes ? max_bytes : p->max_part_bytes;
    zip_stat_t status;
    if (!part)
        return el_fail_memory(err);
    memcpy(part->name, name, el_min(strlen(name), sizeof part->name - 1));
    if (zip_stat(p->zip, name, ZIP_FL_NOCASE, &status) != 0)
        return xl_fail_damaged(err, "it lacks %s", part->name);
    if (status.size > limit)
        return el_fail_over(err, ELIGO_ERR_TOO_LONG, limit,
                            "%s unpacks to %" PRIu64 " MiB, and the limit for this workbook is "
                            "%" PRIu64 " MiB; save the sheet as CSV",
                            part->name, (uint64_t)status.size >> 20, limit >> 20);
    part->bytes_left = status.size;
    part->handlers = handlers;
    part->file = zip_fopen_index(p->zip, status.index, 0);
    if (!part->file)
        return xl_fail_damaged(err, "%s: %s", part->name, zip_strerror(p->zip));
    part->parser = XML_ParserCreate(NULL);
    if (!part->parser)
        return el_fail_memory(err);
    XML_SetUserData(part->parser, part);
    XML_SetElementHandler(part->parser, on_start, on_end);
    XML_SetCharacterDataHandler(part->parser, on_text);
    XML_SetStartDoctypeDeclHandler(part->parser, on_doctype);
    return true;
}

static bool parse_block(enum XML_Status *status, xl_part *part, el_error *err)
{
    void *block = XML_GetBuffer(part->parser, BLOCK_BYTES);
    if (!block)
        return el_fail_memory(err);
    const zip_int64_t got = zip_fread(part->file, block, BLOCK_BYTES);
    if (got < 0)
        return xl_fail_damaged(err, "%s: %s", part->name, zip_file_strerror(part->file));
    if ((uint64_t)got > part->bytes_left)
        return xl_fail_damaged(err, "%s unpacks to more than it says", part->name);
    if (part->bytes_since_event > MAX_TAG_BYTES)
        return xl_fail_damaged(err, "%s has a tag of over 4 MiB", part->name);
    part->bytes_left -= (uint64_t)got;
    part->bytes_since_event += (size_t)got;
    part->has_all = !got;
    *status = XML_ParseBuffer(part->parser, (int)got, part->has_all);
    return true;
}

bool xl_part_read(xl_part *part, bool *ended, el_error *err)
{
    part->err = err;
    enum XML_Status status = part->is_paused ? XML_ResumeParser(part->parser) : XML_STATUS_OK;
    while (status == XML_STATUS_OK && !part->has_all)
        if (!parse_block(&status, part, err))
            return false;
    part->is_paused = status == XML_STATUS_SUSPENDED;
    *ended = !part->is_paused;
    if (status != XML_STATUS_ERROR || part->has_failed)
        return !part->has_failed;
    const enum XML_Error cause = XML_GetErrorCode(part->parser);
    return cause == XML_ERROR_NO_MEMORY
               ? el_fail_memory(err)
               : xl_fail_damaged(err, "%s: %s", part->name, XML_ErrorString(cause));
}

void xl_part_close(xl_part *part)
{
    if (!part)
        return;
    if (part->parser)
        XML_ParserFree(part->parser);
    if (part->file)
        zip_fclose(part->file);
    free(part);
}

bool xl_read_part(const xl_package *p, const char *name, xl_handlers handlers, el_error *err)
{
    xl_part *part;
    bool ended;
    const bool ok = xl_part_open(&part, p, name, MAX_HELD_BYTES, handlers, err) &&
                    xl_part_read(part, &ended, err);
    xl_part_close(part);
    return ok;
}
