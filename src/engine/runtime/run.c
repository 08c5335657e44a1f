/* Running requests: their prompts fill one pass after another, in order. A request is planned only
 * when a pass is about to take it, and answered when its last prompt has run, so memory does not
 * grow with their number. A pass may also take the prompts that other threads' calls have waiting.
 */
#include "base/system.h"
#include "engine/families/features.h"
#include "engine/runtime/batch.h"
#include "engine/runtime/engine.h"

/* Calls share a pass only up to this part of what the back end takes. Matmuls gain nothing from
 * more rows, and every request in a pass waits for all of it. */
enum { PARTS_OF_A_PASS = 4 };

typedef struct {
    const eligo_request *request;
    eligo_result *result;
    el_plan plan;
    bool planned;
    size_t done; /* prompts that have run */
    bool alone;  /* a shared pass failed, so it is retried alone to find whose fault that was */
} job;

/* One call's requests. While its ticket is merged into another call's, that call may change its
 * jobs. */
typedef struct {
    eligo_model *model;
    bool wants_features;
    job *jobs;
    size_t count;
    size_t first; /* the jobs before it have ended */
    el_batch batch;
    size_t rows; /* of the batch */
    el_ticket ticket;
} session;

/* Whether the job is still to be answered. Once false, it stays so. */
static bool is_alive(const job *j)
{
    el_error *err = &j->result->error;
    return err->status == ELIGO_OK && el_is_wanted(j->request, err);
}

static bool all_are_dead(void *context)
{
    const el_batch *batch = &((session *)context)->batch;
    for (size_t i = 0; i < batch->count; i++)
        if (is_alive(batch->items[i].owner))
            return false;
    return true;
}

static bool is_dead(void *j)
{
    return !is_alive(j);
}

static bool plan(const session *s, job *j)
{
    el_error err;
    if (j->planned)
        return true;
    j->planned = el_prepare(&j->plan, s->model, j->request, s->wants_features, j->result->measures,
                            (el_stop){is_dead, j}, &err);
    if (!j->planned && j->result->error.status == ELIGO_OK)
        j->result->error = err;
    return j->planned;
}

/* The plans are not kept, since one with a video holds its frames. */
static void check_batch_tokens(const session *s)
{
    size_t limit = SIZE_MAX, total = 0;
    for (job *j = s->jobs; j < s->jobs + s->count && total <= limit; j++) {
        el_error err;
        size_t count;
        if (!j->request->max_batch_tokens || !is_alive(j))
            continue;
        limit = el_min(limit, j->request->max_batch_tokens);
        if (el_count_tokens(&count, s->model, j->request, s->wants_features, (el_stop){is_dead, j},
                            &err))
            total += count;
        else if (j->result->error.status == ELIGO_OK)
            j->result->error = err;
    }
    for (const job *j = s->jobs; total > limit && j < s->jobs + s->count; j++)
        if (j->request->max_batch_tokens && is_alive(j))
            (void)el_fail_over(
                &j->result->error, ELIGO_ERR_TOO_LONG, limit,
                "the prompts of its batch have more than %zu tokens together; split the batch",
                limit);
}

static void fill_batch(session *s)
{
    for (job *j = s->jobs + s->first; j < s->jobs + s->count; j++) {
        if (j->alone && s->batch.count)
            return;
        if (!is_alive(j) || !plan(s, j))
            continue;
        for (size_t i = j->done; i < j->plan.prompt_count; i++)
            if (!el_batch_add(&s->batch, &j->plan, &j->plan.prompts[i], j))
                return;
        if (j->alone && s->batch.count)
            return;
    }
}

static bool try_merge(void *work, void *other)
{
    session *s = work;
    const session *o = other;
    if (o->model != s->model ||
        s->rows + o->rows > s->model->backend->pass_tokens / PARTS_OF_A_PASS ||
        s->batch.count + o->batch.count > EL_BATCH_PROMPTS)
        return false;
    for (const el_batch_item *item = o->batch.items; item < o->batch.items + o->batch.count; item++)
        el_batch_add(&s->batch, item->plan, item->prompt, item->owner);
    s->rows += o->rows;
    return true;
}

static bool yield_or_stop(void *context)
{
    if (!all_are_dead(context))
        el_scheduler_yield(&((session *)context)->ticket);
    return all_are_dead(context);
}

/* Adds to a measure of each job in the batch. */
static void charge(const el_batch *batch, eligo_measure measure, double amount)
{
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++)
        if (item == batch->items || item->owner != item[-1].owner)
            ((job *)item->owner)->result->measures[measure] += amount;
}

static bool run_batch(session *s, el_error *err)
{
    const eligo_model *model = s->model;
    eligo_runtime *runtime = model->runtime;
    el_batch *batch = &s->batch;
    const double start = el_now() - s->ticket.waited;
    bool ok = el_batch_pack(batch, &model->lane->cache, model->backend, model->spec.mask,
                            model->spec.backbone.width, err);
    el_pass pass = {.spans = batch->spans, .count = batch->span_count, .stop = {yield_or_stop, s}};
    ok = ok && model->backend->run(model->backend, &pass, err);
    el_batch_commit(batch, &model->lane->cache);
    runtime->passes++;

    const double seconds = el_now() - start - s->ticket.waited;
    charge(batch, ELIGO_FORWARD_SECONDS, seconds);
    charge(batch, ELIGO_QUEUE_SECONDS, -seconds); /* run_next_pass() charges the total */
    charge(batch, ELIGO_MULTIPLY_ADDS, (double)pass.multiply_adds);
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++) {
        double *cached = &((job *)item->owner)->result->measures[ELIGO_CACHED_TOKENS];
        if ((double)item->cached.count > *cached)
            *cached = (double)item->cached.count;
    }
    return ok;
}

static void read_out(const session *s, job *j, const el_batch_item *item)
{
    const eligo_runtime *runtime = s->model->runtime;
    const double start = el_now();
    const el_readout_context readout = {.plan = &j->plan,
                                        .model = &s->model->spec,
                                        .request = &j->request->request,
                                        .prompt = item->prompt,
                                        .hidden = item->hidden,
                                        .compute = {&runtime->kernels, s->model->lane->pool}};
    if (j->plan.wants_features && !s->model->spec.feature_count)
        el_read_out_features(&readout, &j->result->error);
    else
        el_read_out(&readout, &j->result->error);
    j->result->measures[ELIGO_FORWARD_SECONDS] += el_now() - start;
    j->result->measures[ELIGO_QUEUE_SECONDS] -= el_now() - start;
}

static void run_and_read_out(session *s)
{
    const el_batch *batch = &s->batch;
    const bool shared = batch->items[0].owner != batch->items[batch->count - 1].owner;
    el_error err;
    const bool ok = run_batch(s, &err);
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++) {
        job *j = item->owner;
        if (j->result->error.status != ELIGO_OK)
            continue;
        if (ok)
            read_out(s, j, item);
        else if (shared)
            j->alone = true;
        else
            j->result->error = err;
        j->done += ok;
    }
}

static void run_next_pass(session *s)
{
    const el_backbone *b = &s->model->spec.backbone;
    el_batch *batch = &s->batch;
    fill_batch(s);
    const size_t own_count = batch->count;
    if (!own_count)
        return;
    const double start = el_now();
    s->rows = el_batch_rows(batch, s->model->spec.mask);
    const job *first = batch->items->owner;
    s->ticket = (el_ticket){.cost = el_cost_of(s->rows, b->layers.count, b->width),
                            .stop = {all_are_dead, s},
                            .work = first->alone ? NULL : s};
    if (el_scheduler_acquire(&s->ticket, &s->model->lane->scheduler)) {
        if (s->ticket.work)
            el_scheduler_merge_waiting(&s->ticket, try_merge);
        run_and_read_out(s);
        el_scheduler_release(&s->ticket);
    }
    batch->count = own_count; /* drops the merged prompts, whose jobs are their callers' again */
    charge(batch, ELIGO_QUEUE_SECONDS, el_now() - start);
    el_batch_clear(batch);
}

static void complete(const session *s, job *j)
{
    eligo_result *result = j->result;
    if (s->wants_features) {
        result->features = j->plan.features;
        j->plan.features = NULL;
        result->feature_count = j->plan.feature_count;
        result->measures[ELIGO_INPUT_TOKENS] = (double)j->plan.input_tokens;
        if (s->model->spec.feature_count)
            return;
    }
    const el_reply reply = {.model = s->model->description.value.name,
                            .probabilities = j->plan.probabilities,
                            .input_tokens = j->plan.input_tokens,
                            .confidence = s->model->confidence};
    el_result_fill(result, &j->request->request, &reply, &result->error);
}

/* Weights that have changed spoil every answer that is still open, and explain why a read was cut
 * short or gave no numbers. */
static void check_files(const session *s)
{
    el_error err;
    if (el_check_files(s->model, &err))
        return;
    for (const job *j = s->jobs + s->first; j < s->jobs + s->count; j++) {
        const eligo_status status = j->result->error.status;
        if (status == ELIGO_OK || status == ELIGO_ERR_FORMAT || status == ELIGO_ERR_IO)
            j->result->error = err;
    }
}

/* Ends the leading jobs that have nothing left to run. */
static void retire(session *s)
{
    for (; s->first < s->count; s->first++) {
        job *j = &s->jobs[s->first];
        if (j->result->error.status == ELIGO_OK) {
            if (!j->planned || j->done < j->plan.prompt_count)
                return;
            complete(s, j);
        }
        el_end_plan(&j->plan, s->model);
    }
}

static void run_all(eligo_model *model, eligo_request *const *requests, size_t count,
                    bool wants_features, eligo_result **results)
{
    session *s = el_new(1, sizeof *s);
    job *jobs = s ? el_new(count, sizeof *jobs) : NULL;
    for (size_t i = 0; i < count; i++) {
        results[i] = jobs ? el_new(1, sizeof **results) : NULL;
        if (!results[i])
            results[i] = el_result_out_of_memory();
        else if (!model || !requests || !requests[i])
            (void)el_fail_null(&results[i]->error);
        else
            jobs[s->count++] = (job){.request = requests[i], .result = results[i]};
    }
    if (jobs && model) {
        s->model = model;
        s->wants_features = wants_features;
        s->jobs = jobs;
        check_batch_tokens(s);
        while (s->first < s->count) {
            run_next_pass(s);
            check_files(s);
            retire(s);
        }
    }
    free(jobs);
    free(s);
}

static eligo_status run(eligo_model *model, eligo_request *const *requests, size_t count,
                        bool wants_features, eligo_result **results)
{
    fenv_t host;
    if (!results)
        return count ? ELIGO_ERR_ARGUMENT : ELIGO_OK;
    el_float_enter(&host);
    run_all(model, requests, count, wants_features, results);
    el_float_leave(&host);
    for (size_t i = 0; i < count; i++)
        if (results[i]->error.status != ELIGO_OK)
            return results[i]->error.status;
    return ELIGO_OK;
}

eligo_status eligo_run(eligo_model *model, eligo_request *const *requests, size_t count,
                       eligo_result **results)
{
    return run(model, requests, count, false, results);
}

eligo_status eligo_run_features(eligo_model *model, eligo_request *const *requests, size_t count,
                                eligo_result **results)
{
    return run(model, requests, count, true, results);
}

eligo_status eligo_ask(eligo_model *model, const char *json, size_t length, char **reply,
                       eligo_error **error)
{
    eligo_request *request;
    eligo_result *result;
    if (reply)
        *reply = NULL;
    eligo_status status = eligo_request_parse(&request, json, length, error);
    if (status != ELIGO_OK)
        return status;
    status = eligo_run(reply ? model : NULL, &request, 1, &result);
    if (status != ELIGO_OK) {
        el_error_export(&result->error, error);
    } else if (reply && eligo_result_json(result)) {
        *reply = atomic_exchange(&result->json, NULL);
    } else {
        status = el_error_export(&(el_error)EL_OUT_OF_MEMORY, error);
    }
    eligo_result_free(result);
    eligo_request_free(request);
    return status;
}
