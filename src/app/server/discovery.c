#include "app/server/discovery.h"

#include <inttypes.h>
#include <time.h>

#include "app/server/decide.h"
#include "app/server/model_names.h"
#include "base/file.h"
#include "base/system.h"

bool sv_health(sv_exchange *x)
{
    sv_model_pool *pool = &x->server->pool;
    if (!sv_check_ready(x))
        return false;
    /* A router passes chats on without its deciders. */
    const sv_model_health health = x->server->routes.backend_count
                                       ? SV_SOUND
                                       : sv_model_pool_health(pool, pool->catalogue.models);
    if (health != SV_SOUND)
        return sv_fail(x, SV_NOT_READY, "%s",
                       health == SV_CHANGED ? "Loading model"
                                            : "the default model is damaged, or cannot be loaded");
    el_put(&x->reply, "{\"status\":\"ok\"}");
    return true;
}

bool sv_alive(sv_exchange *x)
{
    el_put(&x->reply, "{\"status\":\"alive\"}");
    return true;
}

/* It is null for a decider that has no such member. */
static void put_described(el_buffer *out, const char *key, const sv_model *model,
                          const char *member)
{
    const char *text = el_description_text(model->description, member);
    if (text)
        el_put_member_text(out, key, text);
    else
        el_put_member_number(out, key, el_description_number(model->description, member));
}

static void put_modalities(el_buffer *out, const char *key, const sv_model *model)
{
    el_put_json_key(out, el_str_of(key));
    el_putf(out, "[\"text\"%s%s]", model->description->sees_images ? ",\"image\"" : "",
            model->description->sees_video ? ",\"video\"" : "");
}

/* A model's entry in TypeSafe's and vllm-sr's format. Model files carry no release date, so the
 * server's start date stands in. */
static void put_by_name(el_buffer *out, const sv_server *server, const sv_model *model,
                        const char *alias)
{
    const time_t started = (time_t)server->started;
    struct tm parts;
    char date[16];
    el_utc(&parts, started);
    strftime(date, sizeof date, "%Y-%m-%d", &parts);
    el_put_json_comma(out);
    el_put(out, "{");
    el_put_member_text(out, "name", alias ? alias : model->name);
    el_put_member_text(out, "model", model->name);
    el_put_member_text(out, "description",
                       alias ? "An alias of the default model"
                             : "A decision model, served by Eligo");
    el_put_member_text(out, "release_date", date);
    el_put(out, ",\"question_types\":[\"noul\",\"choice\",\"score\"]");
    put_modalities(out, "modalities", model);
    el_put(out, "}");
}

uint64_t sv_parameters_of(const el_description *d)
{
    return d->layer_parameters + d->vocabulary * d->width;
}

/* A model's entry in llama.cpp's and OpenAI's format. */
static void put_by_id(el_buffer *out, sv_server *server, const sv_model *model)
{
    static const char *const states[] = {"unloaded", "loading", "loaded"};
    el_put(out, "{");
    el_put_member_text(out, "id", model->name);
    el_put(out, ",\"aliases\":[");
    for (el_str rest = el_str_of(model->aliases); rest.size;) {
        el_put_json_comma(out);
        el_put_json_string(out, el_str_next(&rest, ','));
    }
    el_putf(out,
            "],\"tags\":[],\"object\":\"model\",\"created\":%" PRId64 ",\"owned_by\":\"eligo\"",
            server->started);
    el_putf(out, ",\"status\":{\"value\":\"%s\"%s},\"meta\":{\"vocab_type\":2",
            states[sv_model_pool_state(&server->pool, model)],
            sv_model_pool_health(&server->pool, model) == SV_DAMAGED ? ",\"failed\":true" : "");
    put_described(out, "n_vocab", model, "vocabulary");
    put_described(out, "n_ctx", model, "context");
    put_described(out, "n_ctx_train", model, "context");
    put_described(out, "n_embd", model, "width");
    el_put_member_count(out, "n_params", sv_parameters_of(model->description));
    put_described(out, "size", model, "file_bytes");
    put_described(out, "ftype", model, "weight_type");
    el_put(out, "},\"architecture\":{");
    put_modalities(out, "input_modalities", model);
    el_put(out, ",\"output_modalities\":[\"decisions\"]}}");
}

/* A router's: "auto", then its back ends, then NULL. */
static const char *chat_model(const sv_server *server, size_t index)
{
    const rt_routes *routes = &server->routes;
    if (!routes->backend_count || index > routes->backend_count)
        return NULL;
    return index ? routes->backends[index - 1].name : "auto";
}

static void put_chat_model(el_buffer *out, const sv_server *server, const char *name)
{
    el_put(out, "{");
    el_put_member_text(out, "id", name);
    el_putf(out, ",\"object\":\"model\",\"created\":%" PRId64 ",\"owned_by\":\"eligo\"}",
            server->started);
}

bool sv_retrieve_model(sv_exchange *x)
{
    sv_model *model;
    for (size_t i = 0; chat_model(x->server, i); i++) {
        if (strcmp(chat_model(x->server, i), x->model) == 0) {
            put_chat_model(&x->reply, x->server, x->model);
            return true;
        }
    }
    if (!sv_model_of(&model, x))
        return false;
    put_by_id(&x->reply, x->server, model);
    return true;
}

bool sv_list_models(sv_exchange *x)
{
    const sv_catalogue *catalogue = &x->server->pool.catalogue;
    el_buffer *out = &x->reply;
    bool has_alias = false;
    el_put(out, "{\"object\":\"list\",\"data\":[");
    for (size_t i = 0; chat_model(x->server, i); i++) {
        el_put_json_comma(out);
        put_chat_model(out, x->server, chat_model(x->server, i));
    }
    for (size_t i = 0; i < catalogue->count; i++) {
        el_put_json_comma(out);
        put_by_id(out, x->server, &catalogue->models[i]);
    }
    el_put(out, "],\"models\":[");
    for (size_t i = 0; i < catalogue->count; i++) {
        put_by_name(out, x->server, &catalogue->models[i], NULL);
        has_alias |= strcmp(catalogue->models[i].name, "jev-latest") == 0;
    }
    if (!has_alias && catalogue->count)
        put_by_name(out, x->server, sv_catalogue_find(catalogue, el_str_of("jev-latest")),
                    "jev-latest");
    el_put(out, "]}");
    return true;
}

bool sv_props(sv_exchange *x)
{
    el_buffer *out = &x->reply;
    sv_model *model;
    if (!sv_model_of(&model, x))
        return false;
    el_put(out, "{\"default_generation_settings\":{");
    put_described(out, "n_ctx", model, "context");
    el_put(out, "}");
    el_put_member_count(out, "total_slots", x->server->settings.queue_size);
    el_put_member_text(out, "model_alias", model->name);
    const char *path = el_description_text(model->description, "path");
    el_put_member_str(out, "model_path", path ? el_path_name(path) : el_str_of(model->name));
    el_putf(out,
            ",\"chat_template\":\"\",\"modalities\":{\"vision\":%s,\"video\":%s,\"audio\":false}",
            model->description->sees_images ? "true" : "false",
            model->description->sees_video ? "true" : "false");
    el_putf(out, ",\"build_info\":\"eligo %s\",\"is_sleeping\":%s}", eligo_version(),
            sv_model_pool_state(&x->server->pool, model) == SV_LOADED ? "false" : "true");
    return true;
}

bool sv_report_metrics(sv_exchange *x)
{
    sv_server *server = x->server;
    const sv_catalogue *catalogue = &server->pool.catalogue;
    el_buffer *out = &x->reply;
    x->content_type = "text/plain; version=0.0.4; charset=utf-8";
    sv_put_metrics(out, &server->metrics, server->pool.runtime);
    sv_put_metric(out, "eligo_queued_requests", "Decisions held, of --queue-size.",
                  (double)server->queued);
    sv_put_metric(out, "eligo_queued_bytes", "In their bodies, of --queue-bytes.",
                  (double)server->queued_bytes);
    sv_put_metric_head(out, "eligo_model_loaded", "gauge", "1 for a model that is loaded.");
    for (size_t i = 0; i < catalogue->count; i++) {
        const sv_model *m = &catalogue->models[i];
        el_put(out, "eligo_model_loaded{");
        sv_put_label(out, "model", m->name);
        el_putf(out, "} %d\n", sv_model_pool_state(&server->pool, m) == SV_LOADED);
    }
    return true;
}
