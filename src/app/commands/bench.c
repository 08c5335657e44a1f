/* eligo bench */
#include <inttypes.h>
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

/* Of one job's runs. The counts are those of the run with the median time. */
typedef struct {
    const char *name;
    uint64_t tokens, cached_tokens, multiply_adds;
    double median_seconds, fastest_seconds, slowest_seconds, tokens_per_second;
    double media_seconds; /* 0 without media */
    double share_of_peak; /* if the peak is known */
} job_summary;

typedef struct {
    const cli_session *session;
    double load_seconds;
    double int8_peak; /* multiply-adds a second, or 0 if it is not known */
    job_summary jobs[MAX_WORKLOADS];
    size_t job_count;
    uint64_t peak_memory_bytes;
    double device_memory_bytes;
} report;

/* ---- Measuring ---- */

/* Times one request end to end, from its JSON and pixels to the reply's JSON, and adds to `t`. */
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
    t->seconds += el_now() - start;
    t->tokens += eligo_result_measure(result, ELIGO_INPUT_TOKENS);
    t->cached_tokens += eligo_result_measure(result, ELIGO_CACHED_TOKENS);
    t->multiply_adds += eligo_result_measure(result, ELIGO_MULTIPLY_ADDS);
    if (eligo_result_measure(result, ELIGO_PICTURES) > 0) /* parsing copies and hashes them */
        t->media_seconds += parsed - start + eligo_result_measure(result, ELIGO_MEDIA_SECONDS);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_medium_free(medium);
    return ok;
}

static bool time_job(timing *t, bench *b, const job *j, size_t state_tokens, el_error *err)
{
    const cli_workload *w = &j->workload;
    el_buffer request = {0};
    *t = (timing){0};
    if (j->file.parsed)
        return time_request(t, b, el_buffer_str(&j->file.json), w, NULL, err);
    if (!w->same_state)
        b->seed++;
    uint8_t *pixels = cli_draw_workload(w, b->seed);
    bool ok = pixels || el_fail_memory(err);
    for (size_t turn = 0; ok && turn < el_max(w->turns, 1); turn++) {
        el_buffer_cut(&request, 0);
        cli_put_workload(&request, w, state_tokens, w->same_state ? 0 : b->seed, turn);
        ok = el_buffer_ok(&request, err) &&
             time_request(t, b, el_buffer_str(&request), w, pixels, err);
    }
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

static bool measure_job(job_summary *summary, bench *b, const job *j, el_error *err)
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
    *summary = (job_summary){.name = j->workload.name,
                             .tokens = (uint64_t)middle->tokens,
                             .cached_tokens = (uint64_t)middle->cached_tokens,
                             .multiply_adds = (uint64_t)middle->multiply_adds,
                             .median_seconds = median,
                             .fastest_seconds = runs[0].seconds,
                             .slowest_seconds = runs[b->runs - 1].seconds,
                             .tokens_per_second = middle->tokens / median,
                             .media_seconds = middle->media_seconds};
    if (b->peak > 0)
        summary->share_of_peak = middle->multiply_adds / (median - middle->media_seconds) / b->peak;
    return true;
}

static bool measure(report *r, cli_session *session, const cli_args *args, const job *jobs,
                    size_t count, size_t runs, el_error *err)
{
    if (!cli_session_describe(session, err))
        return false;
    const double start = el_now();
    if (!cli_session_open_serial(session, args, err))
        return false;
    *r = (report){.session = session, .load_seconds = el_now() - start, .job_count = count};
    cli_say_ignored(args, "confidence", "no answer is shown");

    const eligo_model *model = eligo_decider_model(session->decider);
    bench b = {.session = session, .runs = runs};
    if (model && el_device_memory(session->decider) == 0)
        b.peak = eligo_runtime_measure_peak(eligo_model_runtime(model));
    r->int8_peak = b.peak;
    for (size_t i = 0; i < count; i++)
        if (!measure_job(&r->jobs[i], &b, &jobs[i], err))
            return false;
    r->peak_memory_bytes = el_peak_memory();
    r->device_memory_bytes = el_device_memory(session->decider);
    return true;
}

/* ---- The report ---- */

static void put_json(el_buffer *out, const report *r)
{
    el_put(out, "{");
    el_put_member_double(out, "load_seconds", r->load_seconds);
    el_put_member_double(out, "int8_peak", r->int8_peak);
    const eligo_model *model = eligo_decider_model(r->session->decider);
    el_putf(out, ",\"model\":%s,\"workloads\":[",
            model ? eligo_model_info(model) : eligo_decider_info(r->session->decider));
    for (const job_summary *j = r->jobs; j < r->jobs + r->job_count; j++) {
        el_put_json_comma(out);
        el_put(out, "{");
        el_put_member_text(out, "name", j->name);
        el_put_member_count(out, "input_tokens", j->tokens);
        el_put_member_count(out, "cached_tokens", j->cached_tokens);
        el_put_member_double(out, "median_seconds", j->median_seconds);
        el_put_member_double(out, "fastest_seconds", j->fastest_seconds);
        el_put_member_double(out, "slowest_seconds", j->slowest_seconds);
        el_put_member_double(out, "tokens_per_second", j->tokens_per_second);
        el_put_member_count(out, "multiply_adds", j->multiply_adds);
        if (j->media_seconds > 0)
            el_put_member_double(out, "media_seconds", j->media_seconds);
        if (r->int8_peak > 0)
            el_put_member_double(out, "share_of_peak", j->share_of_peak);
        el_put(out, "}");
    }
    el_put(out, "]");
    el_put_member_count(out, "peak_memory_bytes", r->peak_memory_bytes);
    el_put_member_double(out, "device_memory_bytes", r->device_memory_bytes);
    el_put(out, "}\n");
}

static void put_heading(el_buffer *out, const cli_session *session)
{
    const el_description *d = &session->description;
    const eligo_runtime *runtime = eligo_decider_runtime(session->decider);
    cli_put_shown(out, el_str_of(d->name), SIZE_MAX);
    if (d->kind == EL_LOCAL_MODEL)
        el_putf(out, ": %s weights, %s, %s, threads: %.0f", d->weight_type, d->precision,
                eligo_runtime_text(runtime, "isa"), eligo_runtime_number(runtime, "threads"));
    el_put(out, "\n\n");
}

static void put_table(el_buffer *out, const report *r)
{
    el_buffer rows = {0};
    el_put(&rows, "WORKLOAD\tTOKENS\tCACHED\tMEDIAN\tRANGE\tTOKENS/S\tOF PEAK\tON MEDIA\n");
    for (const job_summary *j = r->jobs; j < r->jobs + r->job_count; j++) {
        cli_put_shown(&rows, el_str_of(j->name), 24);
        el_putf(&rows, "\t%" PRIu64 "\t%" PRIu64 "\t%.0f ms\t%.0f-%.0f\t%.0f\t", j->tokens,
                j->cached_tokens, 1000 * j->median_seconds, 1000 * j->fastest_seconds,
                1000 * j->slowest_seconds, j->tokens_per_second);
        if (r->int8_peak > 0)
            el_putf(&rows, "%.0f%%", 100 * j->share_of_peak);
        if (j->media_seconds > 0)
            el_putf(&rows, "\t%.0f ms", 1000 * j->media_seconds);
        el_put(&rows, "\n");
    }
    cli_put_columns(out, &rows, "lrrrrrrr");
}

static void put_totals(el_buffer *out, const report *r)
{
    el_putf(out, "\nLoaded in %.2f s. Peak memory ", r->load_seconds);
    cli_put_bytes(out, (double)r->peak_memory_bytes);
    if (r->device_memory_bytes > 0) {
        el_put(out, ", and on the device ");
        cli_put_bytes(out, r->device_memory_bytes);
    }
    if (r->int8_peak > 0)
        el_putf(out, ". The int8 peak is %.0f G multiply-adds a second", r->int8_peak / 1e9);
    el_put(out, ".\n");
}

static bool print_report(const cli_args *args, const report *r, el_error *err)
{
    el_buffer out = {0};
    if (cli_wants_json(args)) {
        put_json(&out, r);
    } else {
        put_heading(&out, r->session);
        put_table(&out, r);
        put_totals(&out, r);
    }
    return cli_print_text(stdout, &out, err);
}

/* ---- The command ---- */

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
    report r;
    bool cache = false;
    bool ok = cli_session_begin(&session, args, NULL, err) &&
              cli_count(&runs, args, "runs", MAX_RUNS, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_job(&jobs[i], args->word_count ? args->words[i] : defaults[i], err);
        cache |= cli_workload_is_cached(&jobs[i].workload);
    }
    if (ok && !cache && !cli_value(args, "cache-size"))
        eligo_options_set(session.options, "cache-size", "0", NULL);
    ok = ok && measure(&r, &session, args, jobs, count, runs, err) && print_report(args, &r, err);
    for (size_t i = 0; i < count; i++)
        cli_request_free(&jobs[i].file);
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
        "  chat           twelve turns of a growing chat, with one question on each\n"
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
