/* A digest of what a request asks. */
#include <assert.h>

#include "base/number.h"
#include "base/system.h"
#include "engine/runtime/engine.h"

static bool put_medium(el_buffer *out, const el_medium *m, el_error *err)
{
    el_digest digest = m->digest;
    char hex[2 * sizeof digest + 1];
    if (m->kind == EL_FRAME_LIST) {
        el_put(out, "[");
        el_put_double(out, m->rate);
        for (size_t i = 0; i < m->frame_count; i++)
            if (!put_medium(out, m->frames[i], err))
                return false;
        el_put(out, "]");
        return true;
    }
    if (m->kind == EL_VIDEO_FILE && !el_digest_of(&digest, el_str_of("video"), m->bytes, err))
        return false;
    el_digest_hex(hex, &digest, sizeof digest);
    el_putf(out, " %s", hex);
    if (el_is_part(m->part)) {
        el_put(out, " from ");
        el_put_double(out, m->part.from);
        el_put(out, " to ");
        el_put_double(out, m->part.to);
    }
    return true;
}

/* Many requests share a set, which may be far larger than their states, so it keeps its digest. If
 * threads race to take it, the first one's stays. */
static bool digest_questions(el_question_set *set, el_error *err)
{
    if (set->digest)
        return true;
    el_digest *digest = el_new(1, sizeof *digest);
    el_buffer text = {0};
    void *none = NULL;
    el_put_questions(&text, set);
    const bool ok = (digest || el_fail_memory(err)) && el_buffer_ok(&text, err) &&
                    el_digest_of(digest, el_str_of("questions"), el_buffer_str(&text), err);
    if (!ok || !atomic_compare_exchange_strong(&set->digest, &none, digest))
        free(digest);
    el_buffer_free(&text);
    return ok;
}

static bool take_digest(el_digest *digest, const eligo_request *request, el_error *err)
{
    el_buffer text = {0};
    el_question_set *set = request->request.question_set;
    bool ok = digest_questions(set, err);
    el_put_json(&text, request->request.state, EL_JSON_AS_READ);
    for (size_t i = 0; ok && i < request->media_count; i++)
        ok = put_medium(&text, request->media[i].medium, err);
    ok = ok && el_buffer_ok(&text, err) &&
         el_digest_of(digest, (el_str){set->digest, sizeof *digest}, el_buffer_str(&text), err);
    el_buffer_free(&text);
    return ok;
}

eligo_status eligo_request_digest(const eligo_request *request,
                                  unsigned char digest[ELIGO_DIGEST_BYTES], eligo_error **error)
{
    el_digest taken;
    el_error err;
    fenv_t host;
    static_assert(sizeof taken.bytes == ELIGO_DIGEST_BYTES, "a digest is a SHA-256");
    el_float_enter(&host);
    const bool ok =
        ((request && digest) || el_fail_null(&err)) && take_digest(&taken, request, &err);
    el_float_leave(&host);
    if (!ok)
        return el_error_export(&err, error);
    memcpy(digest, taken.bytes, sizeof taken.bytes);
    return ELIGO_OK;
}
