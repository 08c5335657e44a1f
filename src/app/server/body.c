#include "app/server/body.h"

#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum { PIECE = 64 << 10 };

bool sv_encoding_of(sv_encoding *encoding, const char *header)
{
    el_str rest = el_str_of(header ? header : "");
    const el_str name = el_str_next(&rest, '\n');
    if (el_str_is_nocase(name, "gzip") || el_str_is_nocase(name, "x-gzip"))
        *encoding = SV_GZIP;
    else if (el_str_is_nocase(name, "zstd"))
        *encoding = SV_ZSTD;
    else
        *encoding = SV_PLAIN;
    return *encoding != SV_PLAIN || !name.size || el_str_is_nocase(name, "identity");
}

static bool refuse(const char *encoding, const char *why, el_error *err)
{
    return el_fail(err, ELIGO_ERR_FORMAT, "the body is not valid %s: %s", encoding,
                   why ? why : "it ends too soon");
}

static bool inflate_all(z_stream *stream, sv_sink_fn *sink, void *context, el_error *err)
{
    for (;;) {
        unsigned char piece[PIECE];
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        const int status = inflate(stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return status == Z_MEM_ERROR ? el_fail_memory(err) : refuse("gzip", stream->msg, err);
        if (!sink(context, (el_str){(const char *)piece, sizeof piece - stream->avail_out}, err))
            return false;
        if (status == Z_STREAM_END && !stream->avail_in)
            return true;
        if (status == Z_STREAM_END) /* gzip streams may be concatenated */
            inflateReset(stream);
    }
}

static bool unzstd_all(ZSTD_DCtx *stream, ZSTD_inBuffer in, sv_sink_fn *sink, void *context,
                       el_error *err)
{
    for (;;) {
        char piece[PIECE];
        ZSTD_outBuffer out = {piece, sizeof piece, 0};
        const size_t wanted = ZSTD_decompressStream(stream, &out, &in);
        if (ZSTD_isError(wanted))
            return refuse("zstd", ZSTD_getErrorName(wanted), err);
        if (!sink(context, (el_str){piece, out.pos}, err))
            return false;
        if (in.pos == in.size && (!wanted || out.pos < out.size))
            return !wanted || refuse("zstd", NULL, err);
    }
}

bool sv_decompress(sv_encoding encoding, el_str data, sv_sink_fn *sink, void *context,
                   el_error *err)
{
    if (encoding == SV_ZSTD) {
        ZSTD_DCtx *stream = ZSTD_createDCtx();
        const bool ok = stream ? unzstd_all(stream, (ZSTD_inBuffer){data.data, data.size, 0}, sink,
                                            context, err)
                               : el_fail_memory(err);
        ZSTD_freeDCtx(stream);
        return ok;
    }
    z_stream stream = {.next_in = (const unsigned char *)data.data,
                       .avail_in = (unsigned)data.size};
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
        return el_fail_memory(err);
    const bool ok = inflate_all(&stream, sink, context, err);
    inflateEnd(&stream);
    return ok;
}

size_t sv_count_values(el_str json)
{
    size_t count = 0;
    bool quoted = false;
    for (size_t at = 0; at < json.size; at++) {
        const char c = json.data[at];
        quoted ^= c == '"';
        at += quoted && c == '\\';
        count += !quoted && (c == ',' || c == '[' || c == '{');
    }
    return count;
}
