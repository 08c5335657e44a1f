/* Receiving a decision's body, within the limits of the queue. */
#include <assert.h>

#include "app/server/exchange.h"
#include "base/number.h"

static bool refuse_size(sv_exchange *x, size_t limit)
{
    return sv_fail_over(x, SV_TOO_LARGE, limit, "the body is over the limit of %zu bytes%s", limit,
                        x->encoding == SV_PLAIN ? "" : ", which holds after decompression too");
}

static size_t max_body_size(const sv_exchange *x)
{
    return el_min(SV_MAX_BODY, x->server->settings.queue_bytes);
}

static bool refuse_for_now(sv_exchange *x, const char *flag)
{
    return sv_fail(x, SV_QUEUE_FULL, "the server's queue is full (%s); try again shortly", flag);
}

bool sv_admit(sv_exchange *x, const char *content_length, const char *content_encoding)
{
    uint64_t declared;
    assert(!x->admitted);
    if (!sv_encoding_of(&x->encoding, content_encoding))
        return sv_fail(x, SV_UNKNOWN_ENCODING,
                       "the Content-Encoding \"%.40s\" is not supported, only gzip and zstd",
                       content_encoding);
    if (content_length && el_parse_unsigned(el_str_of(content_length), &declared) &&
        declared > max_body_size(x))
        return refuse_size(x, max_body_size(x));
    x->admitted = true;
    return x->server->queued < x->server->settings.queue_size || refuse_for_now(x, "--queue-size");
}

/* It comes after the whole body, so that a client cannot hold a slot with its headers alone. */
static bool take_slot(sv_exchange *x)
{
    x->queued = true;
    const size_t queued = ++x->server->queued;
    return queued <= x->server->settings.queue_size || refuse_for_now(x, "--queue-size");
}

/* Bytes count against --queue-bytes as they arrive, so that a client cannot reserve space with a
 * Content-Length alone. */
bool sv_append_body(sv_exchange *x, el_str piece)
{
    if (x->body.size + piece.size > max_body_size(x))
        return refuse_size(x, max_body_size(x));
    el_put_str(&x->body, piece);
    if (!el_buffer_ok(&x->body, &x->error))
        return sv_fail_with_error(x);
    const size_t more = x->body.size - el_min(x->queued_bytes, x->body.size);
    x->queued_bytes += more;
    const size_t all = atomic_fetch_add(&x->server->queued_bytes, more) + more;
    x->connection->holds_bytes = true;
    if (!more || all <= x->server->settings.queue_bytes)
        return true;
    sv_drop_stalled_uploads(&x->server->connections);
    return refuse_for_now(x, "--queue-bytes");
}

static bool append_decompressed(void *x, el_str piece, el_error *err)
{
    (void)err; /* it is &x->error */
    return sv_append_body(x, piece);
}

static bool decompress(sv_exchange *x)
{
    el_buffer sent = x->body;
    x->body = (el_buffer){0};
    const bool ok =
        sv_decompress(x->encoding, el_buffer_str(&sent), append_decompressed, x, &x->error);
    el_buffer_free(&sent);
    if (!ok && !x->cause)
        x->cause = x->error.status == ELIGO_ERR_FORMAT ? SV_BAD_ENCODING : SV_NOT_READY;
    return ok;
}

bool sv_parse_body(sv_exchange *x, const char *content_type)
{
    const el_json *root;
    if (!take_slot(x) || (x->encoding != SV_PLAIN && !decompress(x)))
        return false;
    if (x->route->takes_any_body)
        return true;
    /* Any other type is taken for JSON, since `curl -d` calls its body a form. */
    x->json = el_buffer_str(&x->body);
    if (sv_is_multipart(content_type) &&
        !sv_read_multipart(&x->json, &x->parts, content_type, x->json, &x->arena, &x->error))
        return sv_fail_with_error(x);
    if (sv_count_values(x->json) > SV_MAX_VALUES)
        return sv_fail_over(x, SV_TOO_LARGE, SV_MAX_VALUES, "the body has more than %d JSON values",
                            SV_MAX_VALUES);
    if (!el_json_parse(&root, &x->arena, x->json, ELIGO_ERR_REQUEST, &x->error))
        return sv_fail_with_error(x);
    x->root = x->blamed_request = root;
    if (root->type != EL_JSON_OBJECT)
        return sv_fail(x, SV_INVALID, "the body must be a JSON object, but got %s",
                       el_json_kind(root));
    return sv_check_unique(x, root, "request");
}

void sv_leave_queue(sv_exchange *x)
{
    x->server->queued -= x->queued;
    x->server->queued_bytes -= x->queued_bytes;
    x->admitted = x->queued = false;
    x->connection->holds_bytes = false;
    x->queued_bytes = 0;
    el_buffer_free(&x->body);
}
