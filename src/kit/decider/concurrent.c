/* Several requests at once: on threads, and with a timeout for each. */
#include <math.h>
#include <stdatomic.h>

#include "base/system.h"
#include "base/thread.h"
#include "kit/decider/decider.h"

typedef struct {
    el_answer_fn *answer;
    const void *context;
    eligo_request *const *requests;
    eligo_result **results;
    size_t count;
    atomic_size_t next;
} work;

static void worker(void *context)
{
    work *w = context;
    for (size_t i = w->next++; i < w->count; i = w->next++)
        w->results[i] = w->answer(w->context, w->requests[i]);
}

void el_run_on_threads(el_answer_fn *answer, const void *context, size_t threads,
                       eligo_request *const *requests, size_t count, eligo_result **results)
{
    work w = {.answer = answer,
              .context = context,
              .requests = requests,
              .results = results,
              .count = count};
    const size_t helper_count = el_min(el_max(count, 1), threads) - 1;
    el_thread *helpers = el_new(helper_count, sizeof *helpers);
    /* If a thread cannot start, the others do its share. */
    for (size_t i = 0; helpers && i < helper_count; i++)
        el_thread_start(&helpers[i], worker, &w, &(el_error){0});
    worker(&w);
    for (size_t i = 0; helpers && i < helper_count; i++)
        el_thread_join(&helpers[i]);
    free(helpers);
}

/* ---- A stage with a timeout ---- */

static void run_together(const el_stage *stage, eligo_request *const *requests, size_t count,
                         eligo_result **results)
{
    for (size_t i = 0; i < count; i++)
        eligo_request_set_deadline(requests[i], stage->seconds);
    stage->node->kind->run(stage->node, requests, count, results);
}

static eligo_result *answer_alone(const void *stage, eligo_request *request)
{
    eligo_result *result;
    run_together(stage, &request, 1, &result);
    return result;
}

/* How many requests it can be sent so that none waits for a server's slot. */
static size_t least_concurrency(const el_description *d)
{
    size_t least = d->kind == EL_REMOTE ? (size_t)d->concurrency : SIZE_MAX;
    for (size_t i = 0; i < d->inner_count; i++)
        least = el_min(least, least_concurrency(&d->inner[i]));
    return least;
}

/* An inner cascade reports lateness as a fallback. */
static bool was_late(const eligo_request *request, const eligo_result *result)
{
    return (eligo_result_error(result) || eligo_result_fallback(result)) &&
           eligo_request_status(request) == ELIGO_ERR_DEADLINE;
}

/* Requests that share a pass wait for each other. So the first goes alone, each later group is
 * sized to take half the timeout, and a request that is late in a group is tried again alone. */
static void run_in_groups(const el_stage *stage, eligo_request *const *requests, size_t count,
                          eligo_result **results)
{
    for (size_t done = 0, size = 1; done < count;) {
        const double start = el_now();
        run_together(stage, requests + done, size, results + done);
        const double seconds_each = fmax(el_now() - start, 1e-6) / (double)size;
        for (size_t i = done; size > 1 && i < done + size; i++) {
            if (was_late(requests[i], results[i])) {
                eligo_result_free(results[i]);
                results[i] = answer_alone(stage, requests[i]);
            }
        }
        done += size;
        size = el_max((size_t)fmin(stage->seconds / 2 / seconds_each, (double)(count - done)), 1);
    }
}

void el_run_stage(const el_stage *stage, eligo_request *const *requests, size_t count,
                  eligo_result **results)
{
    const el_description *d = &stage->node->description;
    if (stage->seconds <= 0)
        stage->node->kind->run(stage->node, requests, count, results);
    else if (d->remote)
        el_run_on_threads(answer_alone, stage, least_concurrency(d), requests, count, results);
    else
        run_in_groups(stage, requests, count, results);
}
