/* Running requests: their prompts fill one pass after another, in order. A request is planned when
 * its turn comes and answered when its last prompt has run, so memory does not grow with their
 * number. */
#include "base/system.h"
#include "engine/batch.h"
#include "engine/engine.h"

typedef struct {
    const eligo_request *request;
    eligo_result *result;
    el_plan plan;
    bool planned;
    size_t done; /* prompts that have run */
} job;

typedef struct {
    const eligo_model *model;
    job *jobs;
    size_t count;
    size_t first;      /* the jobs before it have ended */
    size_t alone_till; /* the jobs before it share no pass */
    el_batch batch;
} session;

/* Whether the job is still to be answered. Once false, it stays so. */
static bool is_alive(const job *j)
{
    el_error *err = &j->result->error;
    if (err->status != ELIGO_OK)
        return false;
    if (j->request->cancelled)
        return el_fail(err, ELIGO_ERR_CANCELLED, "the request was cancelled");
    if (el_now() > j->request->deadline)
        return el_fail(err, ELIGO_ERR_DEADLINE, "the request's deadline has passed");
    return true;
}

static bool all_are_dead(void *context)
{
    const el_batch *batch = context;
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
    j->planned = el_prepare(&j->plan, s->model, j->request, j->result->measures,
                            (el_stop){is_dead, j}, &err);
    if (!j->planned && j->result->error.status == ELIGO_OK)
        j->result->error = err;
    return j->planned;
}

static void fill_batch(session *s)
{
    const size_t end = s->first < s->alone_till ? s->first + 1 : s->count;
    for (job *j = s->jobs + s->first; j < s->jobs + end; j++) {
        if (!is_alive(j) || !plan(s, j))
            continue;
        for (size_t i = j->done; i < j->plan.prompt_count; i++)
            if (!el_batch_add(&s->batch, &j->plan, &j->plan.prompts[i], j))
                return;
    }
}

static bool run_batch(session *s, el_error *err)
{
    const eligo_model *model = s->model;
    eligo_runtime *runtime = model->runtime;
    el_batch *batch = &s->batch;
    el_pool_acquire(runtime->pool);
    const double start = el_now();
    bool ok = el_batch_pack(batch, &runtime->cache, model->backend, model->profile.mask,
                            model->profile.backbone.width, err);
    el_pass pass = {batch->spans, batch->span_count, {all_are_dead, batch}};
    ok = ok && model->backend->run(model->backend, &pass, err);
    el_batch_settle(batch, &runtime->cache);

    const double seconds = el_now() - start;
    for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++) {
        double *measures = ((job *)item->owner)->result->measures;
        if (item == batch->items || item->owner != item[-1].owner) {
            measures[ELIGO_FORWARD_SECONDS] += seconds;
            measures[ELIGO_MULTIPLY_ADDS] += (double)pass.multiply_adds;
        }
        if (item->cached && (double)item->cached->count > measures[ELIGO_CACHED_TOKENS])
            measures[ELIGO_CACHED_TOKENS] = (double)item->cached->count;
    }
    el_pool_release(runtime->pool);
    return ok;
}

static void run_next_pass(session *s)
{
    el_batch *batch = &s->batch;
    el_error err;
    fill_batch(s);
    if (!batch->count)
        return;
    job *first = batch->items[0].owner, *last = batch->items[batch->count - 1].owner;
    if (run_batch(s, &err)) {
        for (const el_batch_item *item = batch->items; item < batch->items + batch->count; item++) {
            job *j = item->owner;
            if (j->result->error.status == ELIGO_OK)
                el_profile_read_out(&j->plan, &s->model->profile, item->prompt, item->hidden,
                                    &j->result->error);
            j->done++;
        }
    } else if (first != last) {
        s->alone_till = (size_t)(last - s->jobs) + 1; /* to find whose fault it was */
    } else if (first->result->error.status == ELIGO_OK) {
        first->result->error = err;
    }
    el_batch_clear(batch);
}

/* Ends the leading jobs that have nothing left to run. */
static void retire(session *s)
{
    for (; s->first < s->count; s->first++) {
        job *j = &s->jobs[s->first];
        if (j->result->error.status == ELIGO_OK) {
            if (!j->planned || j->done < j->plan.prompt_count)
                return;
            el_result_fill(j->result, s->model, &j->request->request, &j->plan, &j->result->error);
        }
        el_end_plan(&j->plan, s->model);
    }
}

static void run_all(const eligo_model *model, eligo_request *const *requests, size_t count,
                    eligo_result **results)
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
        s->jobs = jobs;
        for (; s->first < s->count; retire(s))
            run_next_pass(s);
    }
    free(jobs);
    free(s);
}

eligo_status eligo_run(eligo_model *model, eligo_request *const *requests, size_t count,
                       eligo_result **results)
{
    fenv_t host;
    if (!results)
        return count ? ELIGO_ERR_ARGUMENT : ELIGO_OK;
    el_float_enter(&host);
    run_all(model, requests, count, results);
    el_float_leave(&host);
    for (size_t i = 0; i < count; i++)
        if (results[i]->error.status != ELIGO_OK)
            return results[i]->error.status;
    return ELIGO_OK;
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
    } else if (reply) {
        *reply = result->json;
        result->json = NULL;
    }
    eligo_result_free(result);
    eligo_request_free(request);
    return status;
}
