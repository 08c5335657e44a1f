#include "app/server/metrics.h"

#include <assert.h>
#include <inttypes.h>

#include "app/server/redact.h"
#include "base/system.h"

static const double bounds[SV_BUCKETS] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                          0.5,   1,      2.5,   5,    10,    30,   60,  300};

static const struct {
    const char *name, *first, *second, *help;
} counters[SV_COUNTERS] = {
    {"eligo_stage_answers_total", "decider", "stage", "Questions that a cascade's stage answered."},
    {"eligo_fallbacks_total", "decider", NULL, "Requests in which a cascade's stage failed."},
    {"eligo_chats_total", "route", "backend", "Chats that a back end answered."},
    {"eligo_backend_failures_total", "backend", NULL, "Calls that failed, or were cut short."},
    {"eligo_unknown_signals_total", "signal", NULL, "Answers that were late or failed."}};

void sv_metrics_init(sv_metrics *metrics)
{
    *metrics = (sv_metrics){0};
    el_lock_init(&metrics->lock);
}

void sv_metrics_destroy(sv_metrics *metrics)
{
    for (size_t i = 0; i < metrics->series_count; i++)
        free(metrics->series[i].labels);
    free(metrics->series);
    el_lock_destroy(&metrics->lock);
}

void sv_count_reply(sv_metrics *m, const char *route, unsigned status)
{
    size_t i = 0;
    el_lock_take(&m->lock);
    while (i < SV_MAX_SERIES && m->replies[i].route &&
           (m->replies[i].route != route || m->replies[i].status != status))
        i++;
    if (i < SV_MAX_SERIES) {
        m->replies[i].route = route;
        m->replies[i].status = status;
        m->replies[i].count++;
    }
    el_lock_drop(&m->lock);
}

void sv_count_seconds(sv_metrics *m, sv_stage stage, double seconds)
{
    size_t bucket = 0;
    while (bucket < SV_BUCKETS && seconds > bounds[bucket])
        bucket++;
    el_lock_take(&m->lock);
    m->seconds[stage].counts[bucket]++;
    m->seconds[stage].sum += seconds;
    el_lock_drop(&m->lock);
}

void sv_put_label(el_buffer *out, const char *name, const char *value)
{
    el_putf(out, "%s=\"", name);
    for (; *value; value++) {
        el_put(out, *value == '"' || *value == '\\' || *value == '\n' ? "\\" : "");
        el_put_char(out, (char)(*value == '\n' ? 'n' : *value));
    }
    el_put(out, "\"");
}

void sv_count_labelled(sv_metrics *m, sv_counter counter, const char *first, const char *second)
{
    el_buffer labels = {0};
    size_t i = 0;
    sv_put_label(&labels, counters[counter].first, first);
    if (second) {
        el_put(&labels, ",");
        sv_put_label(&labels, counters[counter].second, second);
    }
    el_lock_take(&m->lock);
    while (i < m->series_count && (m->series[i].counter != counter ||
                                   !el_str_is(el_buffer_str(&labels), m->series[i].labels)))
        i++;
    if (i < m->series_count) {
        m->series[i].count++;
    } else if (!labels.failed &&
               el_reserve(&m->series, &m->series_capacity, i + 1, sizeof *m->series)) {
        m->series[m->series_count++] = (struct sv_series){counter, labels.data, 1};
        labels = (el_buffer){0};
    }
    el_lock_drop(&m->lock);
    el_buffer_free(&labels);
}

void sv_count_result(sv_metrics *m, const char *decider, const eligo_result *result)
{
    sv_pseudonym space;
    for (size_t i = 0; eligo_result_stage(result, i); i++)
        sv_count_labelled(m, SV_STAGE_ANSWERS, decider,
                          sv_public_name(eligo_result_stage(result, i), &space));
    if (eligo_result_fallback(result))
        sv_count_labelled(m, SV_FALLBACKS, decider, NULL);
    const double cached = eligo_result_measure(result, ELIGO_CACHED_TOKENS);
    const double pictures = eligo_result_measure(result, ELIGO_PICTURES);
    sv_count_seconds(m, SV_QUEUE, eligo_result_measure(result, ELIGO_QUEUE_SECONDS));
    sv_count_seconds(m, SV_FORWARD, eligo_result_measure(result, ELIGO_FORWARD_SECONDS));
    if (pictures > 0)
        sv_count_seconds(m, SV_MEDIA, eligo_result_measure(result, ELIGO_MEDIA_SECONDS));
    el_lock_take(&m->lock);
    m->tokens += eligo_result_measure(result, ELIGO_INPUT_TOKENS) - cached;
    m->cached_tokens += cached;
    m->pictures += pictures;
    m->encoded_pictures += eligo_result_measure(result, ELIGO_ENCODED_PICTURES);
    el_lock_drop(&m->lock);
}

void sv_count_log_failure(sv_metrics *m)
{
    el_lock_take(&m->lock);
    m->log_failures++;
    el_lock_drop(&m->lock);
}

void sv_count_busy(sv_metrics *m, bool begins)
{
    el_lock_take(&m->lock);
    assert(begins || m->in_flight);
    const double now = el_now();
    m->busy_seconds += m->in_flight ? now - m->busy_since : 0;
    m->busy_since = now;
    m->in_flight = begins ? m->in_flight + 1 : m->in_flight - 1;
    el_lock_drop(&m->lock);
}

void sv_put_metric_head(el_buffer *out, const char *name, const char *type, const char *help)
{
    el_putf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void sv_put_metric(el_buffer *out, const char *name, const char *help, double value)
{
    sv_put_metric_head(out, name, el_str_ends(el_str_of(name), "_total") ? "counter" : "gauge",
                       help);
    el_putf(out, "%s %.15g\n", name, value);
}

static void put_histogram(el_buffer *out, const char *name, const char *help, const sv_histogram *h)
{
    uint64_t count = 0;
    sv_put_metric_head(out, name, "histogram", help);
    for (size_t i = 0; i < SV_BUCKETS; i++) {
        count += h->counts[i];
        el_putf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bounds[i], count);
    }
    count += h->counts[SV_BUCKETS];
    el_putf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    el_putf(out, "%s_sum %.9g\n%s_count %" PRIu64 "\n", name, h->sum, name, count);
}

void sv_put_metrics(el_buffer *out, sv_metrics *m, const eligo_runtime *runtime)
{
    el_lock_take(&m->lock);
    const size_t waiting = el_min(eligo_runtime_count(runtime, ELIGO_WAITING), m->in_flight);
    /* Under llama.cpp's names, so that its dashboards go on working. */
    sv_put_metric(out, "llamacpp:prompt_tokens_total",
                  "Input tokens that the cache did not supply.", m->tokens);
    sv_put_metric(out, "llamacpp:prompt_tokens_cached_total", "Input tokens that it did.",
                  m->cached_tokens);
    sv_put_metric(out, "llamacpp:prompt_seconds_total", "Time with any request in a model.",
                  m->busy_seconds);
    sv_put_metric(out, "llamacpp:n_decode_total", "Forward passes.",
                  (double)eligo_runtime_count(runtime, ELIGO_PASSES));
    sv_put_metric(out, "llamacpp:prompt_tokens_seconds", "Tokens a second of that time.",
                  m->busy_seconds > 0 ? m->tokens / m->busy_seconds : 0);
    sv_put_metric(out, "llamacpp:requests_processing", "Requests being worked on.",
                  (double)(m->in_flight - waiting));
    sv_put_metric(out, "llamacpp:requests_deferred", "Requests that wait for the threads.",
                  (double)waiting);

    sv_put_metric(out, "eligo_pictures_total", "Images and pairs of frames.", m->pictures);
    sv_put_metric(out, "eligo_encoded_pictures_total", "Those that the cache did not supply.",
                  m->encoded_pictures);
    sv_put_metric(out, "eligo_log_failures_total", "Decisions that could not be logged.",
                  (double)m->log_failures);
    sv_put_metric_head(out, "eligo_replies_total", "counter", "HTTP replies.");
    for (size_t i = 0; i < SV_MAX_SERIES && m->replies[i].route; i++)
        el_putf(out, "eligo_replies_total{route=\"%s\",status=\"%u\"} %" PRIu64 "\n",
                m->replies[i].route, m->replies[i].status, m->replies[i].count);
    for (sv_counter c = 0; c < SV_COUNTERS; c++) {
        sv_put_metric_head(out, counters[c].name, "counter", counters[c].help);
        for (size_t i = 0; i < m->series_count; i++)
            if (m->series[i].counter == c)
                el_putf(out, "%s{%s} %" PRIu64 "\n", counters[c].name, m->series[i].labels,
                        m->series[i].count);
    }
    put_histogram(out, "eligo_request_seconds", "From a decision's headers to its answer.",
                  &m->seconds[SV_WHOLE]);
    put_histogram(out, "eligo_queue_seconds", "Waiting while others had the threads.",
                  &m->seconds[SV_QUEUE]);
    put_histogram(out, "eligo_media_seconds", "Decoding and encoding media.",
                  &m->seconds[SV_MEDIA]);
    put_histogram(out, "eligo_forward_seconds", "In forward passes.", &m->seconds[SV_FORWARD]);
    el_lock_drop(&m->lock);
}
