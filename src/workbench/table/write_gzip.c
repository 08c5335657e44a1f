/* Packs a finished text file with gzip. */
#include <zlib.h>

#include "base/file.h"
#include "base/store.h"
#include "workbench/table/writer_format.h"

enum { BLOCK_BYTES = 32768, GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };

static bool deflate_file(const el_file *file, el_output *output, el_error *err)
{
    Bytef in[BLOCK_BYTES], out[BLOCK_BYTES];
    z_stream z = {0};
    uint64_t at = 0;
    bool ok = deflateInit2(&z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK ||
              el_fail_memory(err);
    for (int status = Z_OK; ok && status != Z_STREAM_END;) {
        if (!z.avail_in && at < file->size) {
            z.next_in = in;
            z.avail_in = (uInt)el_min(sizeof in, file->size - at);
            ok = el_file_read(file, in, at, z.avail_in, err);
            if (!ok)
                break;
            at += z.avail_in;
        }
        z.next_out = out;
        z.avail_out = sizeof out;
        status = deflate(&z, at == file->size ? Z_FINISH : Z_NO_FLUSH);
        ok = el_output_write(output, out, sizeof out - z.avail_out, err);
    }
    deflateEnd(&z);
    return ok;
}

bool tb_pack_gzip(const char *partial, const char *packed, const wb_observer *observer,
                  el_error *err)
{
    el_file *file = NULL;
    el_output output = {.descriptor = -1};
    (void)observer;
    const bool ok = el_file_open_unmapped(&file, partial, err) &&
                    el_output_open(&output, packed, err) && deflate_file(file, &output, err);
    el_output_close(&output);
    el_file_close(file);
    return ok;
}
