/* Ollama's routes for learning about models. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "app/server/decide.h"
#include "app/server/discovery.h"
#include "base/system.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* The server's start stands in for the time of the files. */
static void put_common_members(el_buffer *out, const sv_server *server, const el_description *d)
{
    const double parameters = (double)sv_parameters_of(d);
    struct tm parts;
    char text[32];
    el_utc(&parts, (time_t)server->started);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    el_put_member_text(out, "modified_at", text);
    el_putf(out, ",\"capabilities\":[\"decision\"%s]", d->sees_images ? ",\"vision\"" : "");
    el_put(out, ",\"details\":{");
    el_put_member_text(out, "format", or_empty(d->format));
    el_put_member_text(out, "family", or_empty(d->family));
    el_put_member_text(out, "quantization_level", or_empty(d->weight_type));
    snprintf(text, sizeof text, "%.0fM", parameters / 1e6);
    el_put_member_text(out, "parameter_size", parameters > 0 ? text : "");
    el_put(out, "}");
}

static bool list(sv_exchange *x, bool only_loaded)
{
    sv_model_pool *pool = &x->server->pool;
    el_buffer *out = &x->reply;
    el_put(out, "{\"models\":[");
    for (size_t i = 0; i < pool->catalogue.count; i++) {
        const sv_model *model = &pool->catalogue.models[i];
        if (only_loaded && sv_model_pool_state(pool, model) != SV_LOADED)
            continue;
        const el_description *d = model->description;
        el_put_json_comma(out);
        el_put(out, "{");
        el_put_member_text(out, "name", model->name);
        el_put_member_text(out, "model", model->name);
        el_put_member_text(out, "digest", or_empty(d->fingerprint));
        el_put_member_count(out, "size", only_loaded ? d->memory_bytes : d->file_bytes);
        if (only_loaded) {
            const bool on_gpu = d->device && strcmp(d->device, "cpu") != 0;
            el_put_member_count(out, "size_vram", on_gpu ? d->gpu_bytes : 0);
            el_put_member_count(out, "context_length", d->context);
        }
        put_common_members(out, x->server, d);
        el_put(out, "}");
    }
    el_put(out, "]}");
    return true;
}

bool sv_ollama_list(sv_exchange *x)
{
    return list(x, false);
}

bool sv_ollama_loaded(sv_exchange *x)
{
    return list(x, true);
}

bool sv_ollama_show(sv_exchange *x)
{
    el_buffer *out = &x->reply;
    sv_model *model;
    if (!sv_model_of(&model, x))
        return false;
    const el_description *d = model->description;
    el_put(out, "{");
    put_common_members(out, x->server, d);
    el_put(out, ",\"model_info\":{");
    el_put_member_text(out, "general.basename", model->name);
    if (d->architecture) {
        el_put_member_text(out, "general.architecture", d->architecture);
        el_put_member_count(out, "general.parameter_count", sv_parameters_of(d));
        el_putf(out, ",\"%s.context_length\":%" PRIu64, d->architecture, d->context);
    }
    el_put(out, "}}");
    return true;
}

bool sv_ollama_version(sv_exchange *x)
{
    el_putf(&x->reply, "{\"version\":\"%s\"}", eligo_version());
    return true;
}
