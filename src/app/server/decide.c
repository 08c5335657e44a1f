#include "app/server/decide.h"

#include <math.h>
#include <stdio.h>

#include "app/server/model_names.h"
#include "app/server/redact.h"
#include "base/system.h"
#include "kit/common/decision.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"
#include "kit/common/state.h"

enum { MAX_RUNS = 3 }; /* if the model's files keep changing */

typedef struct {
    sv_exchange *x;
    sv_entry *entries;
    size_t count;
    sv_model *model;
    eligo_request **requests;
    eligo_result **results;
    el_str *notices; /* for each entry, as lines */
    bool *claimed;   /* for each multipart part: whether an entry has used it */
    double deadline;
    double parsed_at, loaded_at; /* for Server-Timing */
} call;

bool sv_entry_of(sv_entry *entry, sv_exchange *x, el_buffer *json)
{
    entry->json =
        (el_str){json->failed ? NULL : el_arena_copy(&x->arena, el_buffer_str(json)), json->size};
    el_buffer_free(json);
    return entry->json.data || sv_fail_memory(x);
}

bool sv_model_of(sv_model **model, sv_exchange *x)
{
    const sv_catalogue *catalogue = &x->server->pool.catalogue;
    const el_json *given = el_json_get(x->root, "model");
    const el_str name = x->model ? el_str_of(x->model) : el_json_str(given);
    if (!el_json_is_nothing(given) && given->type != EL_JSON_STRING)
        return sv_fail_field(x, "model", "must be a string, but got %s", el_json_kind(given));
    *model = sv_catalogue_find(catalogue, name);
    if (*model)
        return true;
    el_buffer names = {0};
    for (size_t i = 0; i < catalogue->count; i++)
        el_putf(&names, "%s%s", i ? ", " : "", catalogue->models[i].name);
    (void)sv_fail(x, SV_NO_MODEL, "there is no model \"%.*s\" here, only %s", EL_SHOW(name),
                  el_buffer_str(&names).data);
    el_buffer_free(&names);
    return false;
}

static bool read_deadline(call *c)
{
    const el_json *given = el_json_get(el_json_get(c->x->root, "options"), "deadline_ms");
    double milliseconds = HUGE_VAL;
    if (!el_json_is_nothing(given) && (!el_json_double(given, &milliseconds) || milliseconds <= 0))
        return sv_fail_field(c->x, "options.deadline_ms", "must be a number above 0");
    c->deadline = c->x->start + milliseconds / 1000;
    return true;
}

static bool blame(const call *c, const sv_entry *entry)
{
    c->x->blamed_entry = entry->name;
    c->x->blamed_request = entry->root;
    if (entry->name.data)
        el_error_prefix(&c->x->error, "%.*s", EL_SHOW(entry->name));
    return sv_fail_with_error(c->x);
}

/* ---- Requests ---- */

/* Parses an entry, with the multipart parts that its "assets" name. The library checks the rest.
 * The caller frees the *count media, even on failure. */
static bool parse(const call *c, size_t index, const eligo_questions *questions,
                  eligo_medium **media, const char **names, size_t *count)
{
    sv_exchange *x = c->x;
    const sv_entry *entry = &c->entries[index];
    const el_json *assets = el_json_get(entry->root, "assets");
    eligo_error *error = NULL;
    for (size_t a = 0; a < el_min(el_json_size(assets, EL_JSON_OBJECT), SV_MAX_PARTS); a++) {
        const el_str name = el_json_str(el_json_get(el_json_value(assets, a), "part"));
        for (size_t i = 0; name.size && i < x->parts.count; i++) {
            const sv_part *part = &x->parts.items[i];
            if (c->claimed[i] || !el_str_is(name, part->name))
                continue;
            c->claimed[i] = true;
            names[*count] = part->name;
            eligo_medium **medium = &media[(*count)++];
            if (!el_check(
                    eligo_medium_from_bytes(medium, part->content.data, part->content.size, &error),
                    &error, &x->error)) {
                el_blame(&x->error, NULL, "assets");
                return el_fail_in(&x->error, "the part \"%.100s\"", part->name);
            }
        }
    }
    return el_check(eligo_request_parse_for(&c->requests[index], questions, entry->json.data,
                                            entry->json.size, media, names, *count, &error),
                    &error, &x->error);
}

static bool make_request(const call *c, size_t index)
{
    const sv_entry *entry = &c->entries[index];
    eligo_medium *media[SV_MAX_PARTS];
    const char *names[SV_MAX_PARTS];
    eligo_questions *questions = NULL;
    size_t count = 0;
    if (entry->questions && index && entry->questions == entry[-1].questions)
        questions = eligo_questions_hold(eligo_request_question_set(c->requests[index - 1]));
    else if (entry->questions && !el_questions_of_json(&questions, entry->questions, &c->x->error))
        return false;
    const bool ok = entry->json.data ? parse(c, index, questions, media, names, &count)
                                     : el_request_of_state(&c->requests[index], questions,
                                                           entry->state, NULL, 0, &c->x->error);
    while (count)
        eligo_medium_free(media[--count]);
    eligo_questions_free(questions);
    return ok;
}

static bool make_requests(const call *c)
{
    sv_exchange *x = c->x;
    for (size_t i = 0; i < c->count; i++) {
        if (!make_request(c, i))
            return blame(c, &c->entries[i]);
        eligo_request_set_max_tokens(c->requests[i], x->server->settings.max_tokens);
        if (c->count > 1)
            eligo_request_set_max_batch_tokens(c->requests[i], x->server->settings.max_tokens);
        eligo_request_set_deadline(c->requests[i], c->deadline - el_now());
    }
    for (size_t i = 0; i < x->parts.count; i++)
        if (!c->claimed[i])
            return sv_fail_field(x, "assets", "none of them is the part \"%.100s\"",
                                 x->parts.items[i].name);
    return true;
}

/* ---- Running ---- */

static bool should_stop(void *context)
{
    const call *c = context;
    return c->x->connection->client_left || el_now() > c->deadline;
}

static bool acquire_model(call *c)
{
    sv_exchange *x = c->x;
    if (sv_model_pool_acquire(&x->server->pool, c->model, (el_stop){should_stop, c}, &x->error))
        return true;
    if (el_now() > c->deadline)
        return sv_fail(x, SV_LATE, "the request's deadline passed while it waited for its model");
    sv_fail_with_error(x);
    if (sv_is_too_large(&x->error))
        x->cause = SV_MODEL_TOO_LARGE;
    else if (x->cause != SV_CLIENT_LEFT && x->cause != SV_NOT_READY)
        x->cause = SV_INTERNAL; /* a model that fails to load is not the client's fault */
    return false;
}

/* After a success, the model is still acquired. */
static bool run(call *c)
{
    sv_exchange *x = c->x;
    c->parsed_at = el_now();
    for (size_t runs = 1; acquire_model(c); runs++) {
        c->loaded_at = el_now();
        x->answered_by = c->model->description;
        sv_serve_client(x->connection, c->requests, c->count);
        sv_count_busy(&x->server->metrics, true);
        eligo_decider_run(c->model->decider, c->requests, c->count, c->results);
        sv_count_busy(&x->server->metrics, false);
        sv_serve_client(x->connection, NULL, 0);
        if (!sv_model_pool_review(&x->server->pool, c->model, c->results, c->count) ||
            runs == MAX_RUNS)
            return true;
        sv_model_pool_release(&x->server->pool, c->model);
        for (size_t i = 0; i < c->count; i++) {
            eligo_result_free(c->results[i]);
            c->results[i] = NULL;
        }
    }
    return false;
}

static bool collect(const call *c)
{
    sv_exchange *x = c->x;
    for (size_t i = 0; i < c->count; i++) {
        sv_entry *entry = &c->entries[i];
        const eligo_result *result = c->results[i];
        if (eligo_result_error(result)) {
            el_fail_as(&x->error, eligo_result_error(result));
            return blame(c, entry);
        }
        sv_count_result(&x->server->metrics, c->model->name, result);
    }
    return true;
}

/* Writes the Server-Timing header. The entries of a batch share forward passes, so their times
 * overlap: each stage reports the longest. */
static void put_timing(const call *c)
{
    static const struct {
        const char *name;
        eligo_measure measure;
    } stages[] = {{"tokenize", ELIGO_TOKENIZE_SECONDS},
                  {"media", ELIGO_MEDIA_SECONDS},
                  {"queue", ELIGO_QUEUE_SECONDS},
                  {"forward", ELIGO_FORWARD_SECONDS}};
    el_buffer *out = &c->x->timing;
    el_putf(out, "parse;dur=%.3f, load;dur=%.3f", 1000 * (c->parsed_at - c->x->start),
            1000 * (c->loaded_at - c->parsed_at));
    for (size_t s = 0; s < EL_COUNT(stages); s++) {
        double seconds = 0;
        for (size_t i = 0; i < c->count; i++)
            seconds = fmax(seconds, eligo_result_measure(c->results[i], stages[s].measure));
        el_putf(out, ", %s;dur=%.3f", stages[s].name, 1000 * seconds);
    }
    el_putf(out, ", total;dur=%.3f", 1000 * (el_now() - c->x->start));
}

/* Reports a cascade's stages and a calibration's action in headers, since the standard reply has no
 * fields for them. */
static void add_headers(const call *c)
{
    el_buffer stages = {0}, fallback = {0}, actions = {0};
    sv_pseudonym space;
    for (size_t i = 0; i < c->count; i++) {
        const eligo_questions *questions = eligo_result_question_set(c->results[i]);
        const char *action = el_action_of(c->model->decider, c->results[i]);
        const el_str entry = c->entries[i].name;
        for (size_t q = 0; eligo_result_stage(c->results[i], q); q++)
            el_putf(&stages, "%s%.*s%s%s=%s", stages.size ? ", " : "", (int)entry.size,
                    entry.size ? entry.data : "", entry.size ? "/" : "",
                    eligo_questions_id(questions, q, NULL),
                    sv_public_name(eligo_result_stage(c->results[i], q), &space));
        if (!fallback.size && eligo_result_fallback(c->results[i])) {
            el_put(&fallback, eligo_result_fallback(c->results[i]));
            sv_redact(&fallback, c->model);
        }
        if (action)
            el_putf(&actions, "%s%s", i ? ", " : "", action);
    }
    sv_add_header(c->x, "x-eligo-stage", el_buffer_str(&stages));
    sv_add_header(c->x, "x-eligo-fallback", el_buffer_str(&fallback));
    sv_add_header(c->x, "x-eligo-action", el_buffer_str(&actions));
    el_buffer_free(&stages);
    el_buffer_free(&fallback);
    el_buffer_free(&actions);
}

/* An entry that the rules do not fit, or that none holds for, has an empty queue. */
static bool find_queue(const char **queue, const call *c, size_t index, el_error *err)
{
    const sv_entry *entry = &c->entries[index];
    return rl_queue_of_result(queue, &c->x->server->queues, c->results[index],
                              entry->state ? entry->state : el_json_get(entry->root, "state"), err);
}

static void add_queues(const call *c)
{
    el_buffer queues = {0};
    for (size_t i = 0; c->x->server->queues.count && i < c->count; i++) {
        const char *queue;
        find_queue(&queue, c, i, &(el_error){0});
        el_putf(&queues, "%s%s", i ? ", " : "", queue ? queue : "");
    }
    sv_add_header(c->x, "x-eligo-queue", el_buffer_str(&queues));
    el_buffer_free(&queues);
}

/* What `eligo ask` would say of an entry. A request that failed has notices too, and they may be
 * why. They are worth no failure, so without memory there are none. */
static el_str notices_of(const call *c, size_t index, bool answered)
{
    const eligo_request *request = c->requests[index];
    el_buffer lines = {0};
    el_put_request_notices(&lines, request);
    /* The caveat of heads or of a calibration names a file of the server's. */
    const char *caveat =
        answered ? eligo_decider_caveat(c->model->decider, eligo_request_question_set(request))
                 : NULL;
    if (caveat && strstr(caveat, "was learned for"))
        el_put(&lines, "the heads were learned for other questions, so their base answers\n");
    else if (caveat && el_str_starts(el_str_of(caveat), "the model reads only"))
        el_putf(&lines, "%s\n", caveat);
    else if (caveat)
        el_put(&lines, "the calibration was made for other questions\n");
    if (answered)
        el_put_guess_notice(&lines, c->model->decider);
    el_error misfit;
    if (answered && c->x->server->queues.count &&
        !find_queue(&(const char *){NULL}, c, index, &misfit))
        el_putf(&lines, "it gets no queue: %s\n",
                misfit.status == ELIGO_ERR_REQUEST ? misfit.message
                                                   : "the rules are for other questions");
    const char *copy = lines.size ? el_arena_copy(&c->x->arena, el_buffer_str(&lines)) : NULL;
    el_buffer_free(&lines);
    return el_str_of(copy ? copy : "");
}

/* One header has them all, each once, between bars. */
static void add_notices(const call *c, bool answered)
{
    enum { MAX_HEADER_BYTES = 2000 };
    el_buffer header = {0};
    for (size_t i = 0; i < c->count; i++) {
        c->notices[i] = notices_of(c, i, answered);
        for (el_str rest = c->notices[i]; rest.size && header.size < MAX_HEADER_BYTES;) {
            const el_str line = el_str_next(&rest, '\n');
            if (!el_find(el_buffer_str(&header).data, header.size, line.data, line.size))
                el_putf(&header, "%s%.*s", header.size ? " | " : "", (int)line.size, line.data);
        }
    }
    sv_add_header(c->x, "x-eligo-notice", el_buffer_str(&header));
    el_buffer_free(&header);
}

/* ---- The log ---- */

void sv_log_decision(sv_exchange *x, sv_record record)
{
    record.id = x->id;
    if (x->server->log.path && !sv_log_write(&x->server->log, &record))
        sv_count_log_failure(&x->server->metrics);
    x->logged = true;
}

static void write_log(sv_exchange *x, const sv_entry *entry, const eligo_request *request,
                      el_str notices)
{
    sv_log_decision(x, (sv_record){.entry = entry->name,
                                   .request = request,
                                   .notices = notices,
                                   .result = entry->result,
                                   .status = sv_status_of(x->cause),
                                   .message = x->error.message,
                                   .seconds = el_now() - x->start});
}

void sv_log_refusal(sv_exchange *x)
{
    write_log(x, &(sv_entry){0}, NULL, el_str_of(""));
}

bool sv_decide(sv_exchange *x, sv_entry *entries, size_t count)
{
    call c = {.x = x,
              .entries = entries,
              .count = count,
              .requests = el_arena_new(&x->arena, count, sizeof(eligo_request *)),
              .results = el_arena_new(&x->arena, count, sizeof(eligo_result *)),
              .notices = el_arena_new(&x->arena, count, sizeof(el_str)),
              .claimed = el_arena_new(&x->arena, x->parts.count, sizeof(bool))};
    if (!c.requests || !c.results || !c.notices || !c.claimed)
        return sv_fail_memory(x);
    if (!sv_model_of(&c.model, x) || !read_deadline(&c))
        return false;
    x->asked = c.model;
    const bool valid = make_requests(&c);
    const bool ran = valid && run(&c);
    const bool ok = ran && collect(&c);
    if (ok) {
        put_timing(&c);
        add_headers(&c);
        add_queues(&c);
    }
    if (valid)
        add_notices(&c, ok);
    if (ran)
        sv_model_pool_release(&x->server->pool, c.model);
    for (size_t i = 0; i < count; i++) {
        if (ok)
            entries[i].result = c.results[i];
        else
            eligo_result_free(c.results[i]);
        if (valid)
            write_log(x, &entries[i], c.requests[i], c.notices[i]);
        eligo_request_free(c.requests[i]);
    }
    return ok;
}

void sv_end_reply(sv_exchange *x)
{
    el_buffer *out = &x->reply;
    if (el_json_truthy(el_json_get(el_json_get(x->root, "options"), "return_meta"))) {
        el_put(out, ",\"meta\":{");
        el_put_member_text(out, "digest", x->answered_by->fingerprint);
        el_put_member_text(out, "dtype",
                           x->answered_by->precision ? x->answered_by->precision : "");
        el_put_member_text(out, "version", eligo_version());
        el_putf(out, ",\"runtime\":%s,\"timings_ms\":{",
                eligo_runtime_info(x->server->pool.runtime));
        for (el_str rest = el_buffer_str(&x->timing); rest.size;) {
            el_put_json_key(out, el_str_next(&rest, ';'));
            el_str_next(&rest, '=');
            el_put_str(out, el_str_next(&rest, ','));
        }
        el_put(out, "}}");
    }
    el_put(out, "}");
}
