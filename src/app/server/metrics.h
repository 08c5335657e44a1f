/* Counts and latencies, for Prometheus. */
#ifndef SV_METRICS_H
#define SV_METRICS_H

#include "base/buffer.h"
#include "base/thread.h"

enum { SV_BUCKETS = 16, SV_MAX_SERIES = 256 };

typedef enum { SV_WHOLE, SV_QUEUE, SV_MEDIA, SV_FORWARD, SV_STAGES } sv_stage;

typedef struct {
    uint64_t counts[SV_BUCKETS + 1];
    double sum;
} sv_histogram;

/* Counters whose labels are names from the configuration. */
typedef enum {
    SV_STAGE_ANSWERS,
    SV_FALLBACKS,
    SV_CHATS,
    SV_BACKEND_FAILURES,
    SV_UNKNOWN_SIGNALS,
    SV_COUNTERS
} sv_counter;

typedef struct {
    el_lock lock;
    struct {
        const char *route;
        unsigned status;
        uint64_t count;
    } replies[SV_MAX_SERIES];
    sv_histogram seconds[SV_STAGES];
    double tokens, cached_tokens, pictures, encoded_pictures;
    double busy_seconds, busy_since; /* time with any request in flight */
    size_t in_flight;
    uint64_t log_failures;
    struct sv_series {
        sv_counter counter;
        char *labels;
        uint64_t count;
    } * series;
    size_t series_count, series_capacity;
} sv_metrics;

void sv_metrics_init(sv_metrics *metrics);
void sv_metrics_destroy(sv_metrics *metrics);

/* `route` must be a static string, never a client's text: it is kept, and compared by address. */
void sv_count_reply(sv_metrics *metrics, const char *route, unsigned status);
void sv_count_seconds(sv_metrics *metrics, sv_stage stage, double seconds);
void sv_count_result(sv_metrics *metrics, const char *decider, const eligo_result *result);
/* `second` is NULL for a counter with one label. */
void sv_count_labelled(sv_metrics *metrics, sv_counter counter, const char *first,
                       const char *second);
void sv_count_log_failure(sv_metrics *metrics);
/* Call it when a request goes to a model, and again when it comes back. */
void sv_count_busy(sv_metrics *metrics, bool begins);

void sv_put_label(el_buffer *out, const char *name, const char *value);
/* Writes a metric's HELP and TYPE lines. */
void sv_put_metric_head(el_buffer *out, const char *name, const char *type, const char *help);
/* A whole metric without labels: a counter if its name ends in "_total", or else a gauge. */
void sv_put_metric(el_buffer *out, const char *name, const char *help, double value);
void sv_put_metrics(el_buffer *out, sv_metrics *metrics, const eligo_runtime *runtime);

#endif
