#include "workbench/input.h"

#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/os.h"

enum { BLOCK_BYTES = 65536, MIN_START_BYTES = 4, GZIP_WINDOW_BITS = 15 + 16 };

struct wb_gzip {
    z_stream stream;
    bool is_between_members;
    char packed[BLOCK_BYTES + MIN_START_BYTES];
};

static bool read_file(wb_input *in, char *out, size_t size, size_t *got, el_error *err)
{
    const ptrdiff_t count = el_os_read(in->descriptor, out, size);
    *got = count > 0 ? (size_t)count : 0;
    return count >= 0 || el_fail_errno(err, in->name);
}

/* A gzip file may have several members, as `cat a.gz b.gz` gives, and zeros after the last. */
static bool unpack(wb_input *in, char *out, size_t size, size_t *got, el_error *err)
{
    struct wb_gzip *g = in->gzip;
    z_stream *z = &g->stream;
    for (*got = 0;;) {
        for (; g->is_between_members && z->avail_in && !*z->next_in; z->avail_in--)
            z->next_in++;
        const uInt before = z->avail_in;
        z->next_out = (Bytef *)out;
        z->avail_out = (uInt)size;
        const int status = inflate(z, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR)
            return el_fail_memory(err);
        if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END)
            return el_fail(err, ELIGO_ERR_REQUEST, "%s: the gzip data is damaged: %s", in->name,
                           z->msg ? z->msg : "it needs a dictionary");
        in->consumed += before - z->avail_in;
        if (status != Z_BUF_ERROR)
            g->is_between_members = status == Z_STREAM_END && inflateReset(z) == Z_OK;
        *got = size - z->avail_out;
        if (*got)
            return true;
        if (z->avail_in)
            continue;
        size_t more;
        if (!read_file(in, g->packed, BLOCK_BYTES, &more, err))
            return false;
        if (!more)
            return g->is_between_members ||
                   el_fail(err, ELIGO_ERR_REQUEST, "%s: the gzip data is truncated", in->name);
        z->next_in = (Bytef *)g->packed;
        z->avail_in = (uInt)more;
    }
}

static bool read_content(wb_input *in, char *out, size_t size, size_t *got, el_error *err)
{
    if (in->gzip)
        return unpack(in, out, size, got, err);
    const bool ok = read_file(in, out, size, got, err);
    in->consumed += *got;
    return ok;
}

static bool read_start(wb_input *in, el_error *err)
{
    char block[BLOCK_BYTES];
    for (size_t got = 1; got && in->start.size < MIN_START_BYTES && !in->start.failed;) {
        if (!read_content(in, block, sizeof block, &got, err))
            return false;
        el_put_str(&in->start, (el_str){block, got});
    }
    return el_buffer_ok(&in->start, err);
}

static bool begin_unpacking(wb_input *in, el_error *err)
{
    struct wb_gzip *g = in->gzip = el_new(1, sizeof *g);
    if (!g || inflateInit2(&g->stream, GZIP_WINDOW_BITS) != Z_OK)
        return el_fail_memory(err);
    g->stream.next_in = memcpy(g->packed, in->start.data, in->start.size);
    g->stream.avail_in = (uInt)in->start.size;
    in->consumed = 0;
    el_buffer_cut(&in->start, 0);
    return read_start(in, err);
}

bool wb_input_open(wb_input *in, const char *path, el_error *err)
{
    const bool is_piped = strcmp(path, "-") == 0;
    el_os_status status;
    *in = (wb_input){.name = el_input_name(path),
                     .descriptor = is_piped ? EL_STANDARD_INPUT : el_os_open(path, EL_OS_READ)};
    if (in->descriptor < 0)
        return el_fail_errno(err, path);
    if (el_os_stat_open(&status, in->descriptor) && status.regular)
        in->size = status.size;
    return read_start(in, err) &&
           (!el_str_starts(el_buffer_str(&in->start), "\x1F\x8B") || begin_unpacking(in, err));
}

void wb_input_close(wb_input *in)
{
    if (in->descriptor > EL_STANDARD_INPUT)
        el_os_close(in->descriptor);
    if (in->gzip)
        inflateEnd(&in->gzip->stream);
    free(in->gzip);
    el_buffer_free(&in->start);
}

static bool read_bytes(void *context, char *out, size_t size, size_t *got, el_error *err)
{
    wb_input *in = context;
    if (in->replayed == in->start.size)
        return read_content(in, out, size, got, err);
    *got = el_min(size, in->start.size - in->replayed);
    memcpy(out, in->start.data + in->replayed, *got);
    in->replayed += *got;
    return true;
}

static bool would_wait(const void *context)
{
    const wb_input *in = context;
    return in->replayed == in->start.size && !(in->gzip && in->gzip->stream.avail_in) &&
           el_os_would_wait(in->descriptor);
}

bool wb_input_lines(el_lines *lines, wb_input *in, const char *encoding, el_error *err)
{
    const el_byte_source source = {.read = read_bytes, .would_wait = would_wait, .context = in};
    return el_lines_open_source(lines, in->name, source, encoding, err);
}

bool wb_input_whole(el_buffer *out, wb_input *in, size_t limit, el_error *err)
{
    char block[BLOCK_BYTES];
    for (size_t got = 1; got && !out->failed;) {
        if (!read_bytes(in, block, sizeof block, &got, err))
            return false;
        if (out->size + got > limit)
            return el_fail_over(err, ELIGO_ERR_TOO_LONG, limit, "%s is over the limit of %zu MiB",
                                in->name, limit >> 20);
        el_put_str(out, (el_str){block, got});
    }
    return el_buffer_ok(out, err);
}

const char *wb_without_gz(const char *path, el_arena *arena)
{
    return el_path_has_ending(path, ".gz")
               ? el_arena_copy(arena, (el_str){path, strlen(path) - strlen(".gz")})
               : path;
}
