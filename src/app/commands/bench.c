/* eligo bench */
#include <math.h>
#include <string.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/commands/workloads.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "base/system.h"
#include "kit/common/errors.h"

enum { MAX_RUNS = 1000, MAX_WORKLOADS = 16, MAX_WARM_UP_TOKENS = 2048 };

static const cli_flag flags[] = {{"runs", CLI_ONE_VALUE, "N", "of each workload; 5 by default"},
                                 {NULL}};

typedef struct {
    cli_workload workload;
    cli_request file; /* the user's own request, if it has been parsed */
} job;

typedef struct {
    double seconds, tokens, cached_tokens, multiply_adds, media_seconds;
} timing;

typedef struct {
    const cli_session *session;
    size_t runs;
    uint64_t seed;
    double peak;
} bench;

/* Times one request end to end, from its JSON and pixels to the reply's JSON. */
static bool time_request(timing *t, const bench *b, el_str json, const cli_workload *w,
                         const uint8_t *pixels, el_error *err)
{
    eligo_error *error = NULL;
    eligo_medium *medium = NULL;
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    const double start = el_now();
    bool ok = cli_workload_medium(&medium, w, pixels, err) &&
              el_check(eligo_request_parse_with(&request, json.data, json.size, &medium, NULL,
                                                medium != NULL, &error),
                       &error, err);
    const double parsed = el_now();
    ok = ok && cli_session_answer(b->session, request, &result, err);
    *t = (timing){.seconds = el_now() - start,
                  .tokens = eligo_result_measure(result, ELIGO_INPUT_TOKENS),
                  .cached_tokens = eligo_result_measure(result, ELIGO_CACHED_TOKENS),
                  .multiply_adds = eligo_result_measure(result, ELIGO_MULTIPLY_ADDS)};
    if (eligo_result_measure(result, ELIGO_PICTURES) > 0) /* parsing copies and hashes them */
        t->media_seconds = parsed - start + eligo_result_measure(result, ELIGO_MEDIA_SECONDS);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_medium_free(medium);
    return ok;
}

static bool time_job(timing *t, bench *b, const job *j, size_t state_tokens, el_error *err)
{
    const cli_workload *w = &j->workload;
    el_buffer request = {0};
    if (j->file.parsed)
        return time_request(t, b, el_buffer_str(&j->file.json), w, NULL, err);
    if (!w->same_state)
        b->seed++;
    cli_put_workload(&request, w, state_tokens, w->same_state ? 0 : b->seed);
    uint8_t *pixels = cli_draw_workload(w, b->seed);
    const bool ok = (pixels || el_fail_memory(err)) && el_buffer_ok(&request, err) &&
                    time_request(t, b, el_buffer_str(&request), w, pixels, err);
    free(pixels);
    el_buffer_free(&request);
    return ok;
}

/* Finds how many of a prompt's tokens are left for the state, and makes one untimed run. */
static bool warm_up(size_t *state_tokens, bench *b, const job *j, el_error *err)
{
    const cli_workload *w = &j->workload;
    timing t;
    *state_tokens = w->state_tokens;
    if (w->prompt_tokens) {
        if (!time_job(&t, b, j, 1, err))
            return false;
        if (t.tokens > (double)w->prompt_tokens)
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "%s: this model's prompt for the question has %.0f tokens at least",
                           w->name, t.tokens);
        *state_tokens = w->prompt_tokens - (size_t)t.tokens + 1;
    }
    return time_job(&t, b, j, el_min(*state_tokens, MAX_WARM_UP_TOKENS), err);
}

static int by_seconds(const void *left, const void *right)
{
    const timing *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static bool put_job(el_buffer *out, bench *b, const job *j, el_error *err)
{
    timing runs[MAX_RUNS];
    size_t state_tokens;
    if (!warm_up(&state_tokens, b, j, err))
        return false;
    for (size_t i = 0; i < b->runs; i++)
        if (!time_job(&runs[i], b, j, state_tokens, err))
            return false;
    qsort(runs, b->runs, sizeof *runs, by_seconds);
    const timing *middle = &runs[b->runs / 2];
    const double median = (runs[(b->runs - 1) / 2].seconds + middle->seconds) / 2;
    el_put(out, "{");
    el_put_member_text(out, "name", j->workload.name);
    el_put_member_count(out, "input_tokens", (uint64_t)middle->tokens);
    el_put_member_count(out, "cached_tokens", (uint64_t)middle->cached_tokens);
    el_put_member_double(out, "median_seconds", median);
    el_put_member_double(out, "fastest_seconds", runs[0].seconds);
    el_put_member_double(out, "slowest_seconds", runs[b->runs - 1].seconds);
    el_put_member_double(out, "tokens_per_second", middle->tokens / median);
    el_put_member_count(out, "multiply_adds", (uint64_t)middle->multiply_adds);
    if (middle->media_seconds > 0)
        el_put_member_double(out, "media_seconds", middle->media_seconds);
    if (b->peak > 0)
        el_put_member_double(out, "share_of_peak",
                             middle->multiply_adds / (median - middle->media_seconds) / b->peak);
    el_put(out, "}");
    return true;
}

static void view(el_buffer *out, const el_json *result, const void *context)
{
    const el_json *model = el_json_get(result, "model"), *runtime = el_json_get(model, "runtime");
    el_buffer rows = {0};
    (void)context;
    cli_put_shown(out, el_str_of(el_member_text(model, "name")), SIZE_MAX);
    el_putf(out, ": %s weights, %s, %s, threads: %.0f\n\n", el_member_text(model, "weight_type"),
            el_member_text(model, "precision"), el_member_text(runtime, "isa"),
            el_member_number(runtime, "threads"));
    el_put(&rows, "WORKLOAD\tTOKENS\tCACHED\tMEDIAN\tRANGE\tTOKENS/S\tOF PEAK\tON MEDIA\n");
    const el_json *workloads = el_json_get(result, "workloads");
    for (size_t i = 0; i < el_json_size(workloads, EL_JSON_ARRAY); i++) {
        const el_json *w = el_json_at(workloads, i);
        cli_put_shown(&rows, el_str_of(el_member_text(w, "name")), 24);
        el_putf(&rows, "\t%.0f\t%.0f\t%.0f ms\t%.0f-%.0f\t%.0f\t",
                el_member_number(w, "input_tokens"), el_member_number(w, "cached_tokens"),
                1000 * el_member_number(w, "median_seconds"),
                1000 * el_member_number(w, "fastest_seconds"),
                1000 * el_member_number(w, "slowest_seconds"),
                el_member_number(w, "tokens_per_second"));
        if (el_json_get(w, "share_of_peak"))
            el_putf(&rows, "%.0f%%", 100 * el_member_number(w, "share_of_peak"));
        if (el_json_get(w, "media_seconds"))
            el_putf(&rows, "\t%.0f ms", 1000 * el_member_number(w, "media_seconds"));
        el_put(&rows, "\n");
    }
    cli_put_columns(out, &rows, "lrrrrrrr");
    el_putf(out, "\nLoaded in %.2f s. Peak memory ", el_member_number(result, "load_seconds"));
    cli_put_bytes(out, el_member_number(result, "peak_memory_bytes"));
    if (el_member_number(result, "device_memory_bytes") > 0) {
        el_put(out, ", and on the device ");
        cli_put_bytes(out, el_member_number(result, "device_memory_bytes"));
    }
    if (el_member_number(result, "int8_peak") > 0)
        el_putf(out, ". The int8 peak is %.0f G multiply-adds a second",
                el_member_number(result, "int8_peak") / 1e9);
    el_put(out, ".\n");
}

static bool measure(el_buffer *out, cli_session *session, const job *jobs, size_t count,
                    size_t runs, el_error *err)
{
    if (!cli_session_describe(session, &session->info, &session->arena, ELIGO_FETCH_MISSING, err))
        return false;
    const double start = el_now();
    if (!cli_session_open(session, err))
        return false;
    el_put(out, "{");
    el_put_member_double(out, "load_seconds", el_now() - start);

    const eligo_model *model = eligo_decider_model(session->decider);
    bench b = {.session = session, .runs = runs};
    if (model && cli_device_memory(session) == 0)
        b.peak = eligo_runtime_measure_peak(eligo_model_runtime(model));
    el_put_member_double(out, "int8_peak", b.peak);
    el_putf(out, ",\"model\":%s,\"workloads\":[",
            model ? eligo_model_info(model) : eligo_decider_info(session->decider));
    for (size_t i = 0; i < count; i++) {
        el_put(out, i ? "," : "");
        if (!put_job(out, &b, &jobs[i], err))
            return false;
    }
    el_put(out, "]");
    el_put_member_count(out, "peak_memory_bytes", el_peak_memory());
    el_put_member_double(out, "device_memory_bytes", cli_device_memory(session));
    el_put(out, "}");
    return el_buffer_ok(out, err);
}

static bool read_job(job *j, const char *word, el_error *err)
{
    if (cli_find_workload(&j->workload, word))
        return true;
    j->workload = (cli_workload){.name = word};
    if (el_path_stat(word, NULL) != EL_PATH_FILE)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "there is no workload or request file \"%.100s\"; see `eligo bench --help`",
                       word);
    return cli_read_request_file(&j->file, word, err);
}

static bool run(const cli_args *args, el_error *err)
{
    static const char *const defaults[] = {"short", "long", "five"};
    const size_t count = args->word_count ? args->word_count : EL_COUNT(defaults);
    job jobs[MAX_WORKLOADS] = {{{0}}};
    size_t runs = 5;
    cli_session session;
    el_buffer json = {0};
    bool cache = false;
    bool ok = cli_session_begin(&session, args, NULL, err) &&
              cli_count(&runs, args, "runs", MAX_RUNS, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_job(&jobs[i], args->word_count ? args->words[i] : defaults[i], err);
        cache |= cli_workload_is_cached(&jobs[i].workload);
    }
    if (ok && !cache && !cli_value(args, "cache-size"))
        eligo_options_set(session.options, "cache-size", "0", NULL);
    ok = ok && measure(&json, &session, jobs, count, runs, err) &&
         cli_print(args, json.data, view, NULL, err);
    for (size_t i = 0; i < count; i++)
        cli_request_free(&jobs[i].file);
    el_buffer_free(&json);
    cli_session_end(&session);
    return ok;
}

const cli_command cli_bench = {
    .name = "bench",
    .summary = "Time a model on this machine",
    .usage = "[-m MODEL] [WORKLOAD...]",
    .details =
        "Workloads; by default, the first three:\n"
        "  short, long    one prompt of 256 or 2,048 tokens; any number of tokens works too\n"
        "  five           five questions on a state of 300 tokens\n"
        "  one, eight     one or eight questions on a state of 1,000 tokens\n"
        "  cached         the same as one, on a state that the cache holds\n"
        "  photo          a 640 x 480 photo with one question; photo-three has three\n"
        "  same-photo     the same, on a photo that the cache holds\n"
        "  large-photo    a photo of 1.6 megapixels\n"
        "  look           four seconds of video, as `eligo watch` takes them\n"
        "  next-look      the same, a second after the last look\n"
        "  REQUEST.json   a request of your own\n\n"
        "The cache is off unless --cache-size is given, or a workload needs it.\n",
    .flags = {flags, cli_model_flags, cli_option_flags},
    .max_words = MAX_WORKLOADS,
    .run = run,
};
