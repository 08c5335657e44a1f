/* Lets the Python tests reach the library's inner steps.
 *
 *     probe COMMAND [MODEL [OPTION=VALUE]...] < input
 *
 * The input is one JSON value to a line, and so is the output, but for `decode`. */
#include <stdio.h>

#include "base/number.h"
#include "base/system.h"
#include "engine/families/d3_prompt.h"
#include "engine/text/nfc.h"
#include "engine/text/splitter.h"
#include "kit/common/errors.h"
#include "probe.h"

/* The linker routes el_pool_run() through here, to list the tasks between barriers. Other threads
 * come too, when they take an encoder's rows alone. */
static el_buffer barriers;
static _Thread_local bool is_main_thread;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(el_pool_run) __real_el_pool_run, __wrap_el_pool_run;

void __wrap_el_pool_run(el_pool *pool, size_t count, el_task_fn *run, void *context)
{
    if (is_main_thread)
        el_putf(&barriers, "%s%zu", barriers.size ? "," : "", count);
    __real_el_pool_run(pool, count, run, context);
}
/* NOLINTEND(bugprone-reserved-identifier) */

_Noreturn void give_up(const probe *p)
{
    fprintf(stderr, "probe: %s\n", p->err.message);
    _Exit(1);
}

const el_json *line_json(probe *p, size_t i)
{
    const el_json *value;
    need(p, el_json_parse(&value, &p->arena, p->lines[i], ELIGO_ERR_REQUEST, &p->err));
    return value;
}

void put_floats(el_buffer *out, const float *values, size_t count)
{
    el_put(out, "[");
    for (size_t i = 0; i < count; i++) {
        el_put_json_comma(out);
        el_put_double(out, (double)values[i]);
    }
    el_put(out, "]");
}

size_t count_of(const el_json *object, const char *key)
{
    uint64_t count;
    el_json_unsigned(el_json_get(object, key), &count);
    return count;
}

eligo_request *line_request(probe *p, size_t i)
{
    const el_json *given = line_json(p, i), *paths = el_json_get(given, "paths");
    const size_t count = el_json_size(paths, EL_JSON_ARRAY);
    eligo_medium **media = el_arena_new(&p->arena, count, sizeof(eligo_medium *));
    eligo_request *request = NULL;
    eligo_error *error = NULL;
    for (size_t m = 0; !error && m < count; m++)
        eligo_medium_from_file(&media[m], paths->items[m].text, &error);
    if (!error)
        eligo_request_parse_with(&request, p->lines[i].data, p->lines[i].size, media, NULL, count,
                                 &error);
    el_check(eligo_error_status(error), &error, &p->err);
    for (size_t m = 0; m < count; m++)
        eligo_medium_free(media[m]);
    eligo_request_set_max_pixels(request, count_of(given, "max_pixels"));
    return request;
}

static void put_error(el_buffer *out, const eligo_error *error)
{
    el_put(out, "{");
    el_put_member_text(out, "error", eligo_error_message(error));
    el_put(out, "}\n");
}

/* ---- Whole requests ---- */

static eligo_model *open_model(probe *p)
{
    eligo_model *model;
    eligo_error *error = NULL;
    need(p, el_check(eligo_model_open(&model, p->path, p->options, &error), &error, &p->err));
    return model;
}

static eligo_request **all_requests(probe *p)
{
    eligo_request **requests = el_arena_new(&p->arena, p->line_count, sizeof(eligo_request *));
    for (size_t i = 0; i < p->line_count; i++) {
        requests[i] = line_request(p, i);
        need(p, requests[i]);
    }
    return requests;
}

static void ask_in_groups(probe *p, size_t group)
{
    eligo_model *model = open_model(p);
    eligo_request **requests = all_requests(p);
    eligo_result **results = el_arena_new(&p->arena, p->line_count, sizeof(eligo_result *));
    for (size_t i = 0; i < p->line_count; i++) {
        el_buffer_cut(&barriers, 0);
        if (i % group == 0)
            eligo_run(model, requests + i, group, results + i);
        if (eligo_result_error(results[i]))
            put_error(&p->out, eligo_result_error(results[i]));
        else
            el_putf(&p->out,
                    "{\"tasks\":[%s],\"cached\":%.0f,\"encoded\":%.0f,\"multiply_adds\":%.0f,%s\n",
                    el_buffer_str(&barriers).data,
                    eligo_result_measure(results[i], ELIGO_CACHED_TOKENS),
                    eligo_result_measure(results[i], ELIGO_ENCODED_PICTURES),
                    eligo_result_measure(results[i], ELIGO_MULTIPLY_ADDS),
                    eligo_result_json(results[i]) + 1);
        eligo_result_free(results[i]);
        eligo_request_free(requests[i]);
    }
    eligo_model_close(model);
}

static void ask(probe *p)
{
    ask_in_groups(p, 1);
}

static void ask_together(probe *p)
{
    ask_in_groups(p, p->line_count);
}

/* Each request's features, from one call. */
static void features(probe *p)
{
    eligo_model *model = open_model(p);
    eligo_request **requests = all_requests(p);
    eligo_result **results = el_arena_new(&p->arena, p->line_count, sizeof(eligo_result *));
    eligo_run_features(model, requests, p->line_count, results);
    for (size_t i = 0; i < p->line_count; i++) {
        size_t count;
        const float *values = eligo_result_features(results[i], &count);
        if (values) {
            put_floats(&p->out, values, count);
            el_put(&p->out, "\n");
        } else {
            put_error(&p->out, eligo_result_error(results[i]));
        }
        eligo_result_free(results[i]);
        eligo_request_free(requests[i]);
    }
    eligo_model_close(model);
}

/* ---- Text ---- */

static void respell(probe *p)
{
    for (size_t i = 0; i < p->line_count; i++) {
        el_buffer text = {0};
        el_put(&p->out, "[");
        for (el_json_style style = EL_JSON_COMPACT; style <= EL_JSON_INDENTED; style++) {
            el_buffer_cut(&text, 0);
            el_put_json(&text, line_json(p, i), style);
            el_put_json_comma(&p->out);
            el_put_json_string(&p->out, el_buffer_str(&text));
        }
        el_put(&p->out, "]\n");
        el_buffer_free(&text);
    }
}

static bool put_piece(void *out, el_str piece, el_error *err)
{
    el_put_json_comma(out);
    el_put_json_string(out, piece);
    return el_buffer_ok(out, err);
}

static void split(probe *p)
{
    el_splitter *splitter;
    need(p, el_splitter_open(&splitter, EL_SPLIT_QWEN2, &p->err));
    for (size_t i = 0; i < p->line_count; i++) {
        el_str text = el_json_str(line_json(p, i));
        el_buffer normal = {0};
        el_put(&p->out, "[");
        need(p, el_nfc(&text, &normal, &p->err) &&
                    el_split_text(splitter, text, put_piece, &p->out, &p->err));
        el_put(&p->out, "]\n");
        el_buffer_free(&normal);
    }
    el_splitter_close(splitter);
}

static void load_spec(probe *p, el_model_spec *spec)
{
    need(p, el_model_spec_open(spec, p->path, el_settings_of(p->options).spec, &p->err) &&
                el_model_spec_load(spec, &p->err));
}

static void tokenize(probe *p)
{
    el_model_spec spec;
    load_spec(p, &spec);
    for (size_t i = 0; i < p->line_count; i++) {
        el_tokens tokens = {0};
        need(p, el_tokenize(spec.tokenizer, el_json_str(line_json(p, i)), &tokens, &p->err));
        el_put(&p->out, "[");
        for (size_t t = 0; t < tokens.count; t++)
            el_putf(&p->out, "%s%d", t ? "," : "", tokens.ids[t]);
        el_put(&p->out, "]\n");
        free(tokens.ids);
    }
    el_model_spec_close(&spec);
}

/* d3's prompt for a request's first question. Its marks around control tokens become U+FFFD. */
static void prompt(probe *p)
{
    el_d3_codes codes;
    el_d3_codes_init(&codes);
    for (size_t i = 0; i < p->line_count; i++) {
        el_request request;
        el_buffer text = {0};
        need(p, el_request_parse(&request, p->lines[i], NULL, false, &p->err));
        el_d3_put_system_prefix(&text);
        el_d3_put_shared_prefix(&text, &request, false);
        el_d3_put_suffix(&text, request.questions, &codes);
        el_put_json_string(&p->out, el_buffer_str(&text));
        el_put(&p->out, "\n");
        el_buffer_free(&text);
        el_request_free(&request);
    }
}

/* The token ids of a request's first prompt. Those of pictures are negative. */
static void put_ranges(el_buffer *out, const char *key, const el_range *ranges, size_t count)
{
    el_putf(out, ",\"%s\":[", key);
    for (const el_range *r = ranges; r < ranges + count; r++)
        el_putf(out, "%s[%zu,%zu]", r > ranges ? "," : "", r->first, r->first + r->count);
    el_put(out, "]");
}

/* Each request's prompts as token ids, and where a head finds its questions and options. */
static void plan(probe *p)
{
    eligo_model *model = open_model(p);
    for (size_t i = 0; i < p->line_count; i++) {
        eligo_request *request = line_request(p, i);
        el_plan made;
        need(p, request && el_prepare(&made, model, request, false, (double[EL_MEASURES]){0},
                                      (el_stop){0}, &p->err));
        el_put(&p->out, "{\"prompts\":[");
        for (const el_prompt *own = made.prompts; own < made.prompts + made.prompt_count; own++) {
            el_put(&p->out, own > made.prompts ? ",[" : "[");
            for (size_t t = 0; t < el_prompt_length(&made, own); t++)
                el_putf(&p->out, "%s%d", t ? "," : "", el_prompt_token(&made, own, t));
            el_put(&p->out, "]");
        }
        el_put(&p->out, "],\"positions\":[");
        for (size_t g = 0; g < made.grids.count; g++)
            el_putf(&p->out, "%s%zu", g ? "," : "", made.grids.items[g].position);
        el_put(&p->out, "]");
        put_ranges(&p->out, "questions", made.question_tokens, request->request.question_count);
        put_ranges(&p->out, "options", made.option_tokens, request->request.option_count);
        el_put(&p->out, "}\n");
        el_end_plan(&made, model);
        eligo_request_free(request);
    }
    eligo_model_close(model);
}

/* ---- Numbers ---- */

/* From the bytes of the weight type that stands in the model's place, to those of floats. */
static void decode(probe *p)
{
    el_type type = 0;
    while (strcmp(el_type_of(type)->name, p->path) != 0)
        type++;
    const size_t count = p->input.size / el_type_of(type)->bytes * el_type_of(type)->values;
    float *values = el_arena_new(&p->arena, count, sizeof *values);
    el_decode(values, type, p->input.data, count);
    el_put_str(&p->out, (el_str){(const char *)values, count * sizeof *values});
}

static void cut_lines(probe *p)
{
    size_t capacity = 0;
    for (const char *at = p->input.data, *end; (end = strchr(at, '\n')); at = end + 1) {
        need(p, el_reserve(&p->lines, &capacity, p->line_count + 1, sizeof *p->lines));
        p->lines[p->line_count++] = (el_str){at, (size_t)(end - at)};
    }
}

int main(int argc, char **argv)
{
    is_main_thread = true;
    static const struct {
        const char *name;
        void (*run)(probe *);
    } commands[] = {
        {"ask", ask},         {"ask-together", ask_together}, {"respell", respell},
        {"split", split},     {"tokenize", tokenize},         {"prompt", prompt},
        {"plan", plan},       {"forward", probe_forward},     {"see", probe_encode_images},
        {"draw", probe_draw}, {"choose", probe_choose},       {"decode", decode},
        {"head", probe_head}, {"answer", probe_answer},       {"features", features}};
    probe p = {argc > 2 ? argv[2] : NULL, eligo_options_new(NULL), .err.message = "bad usage"};
    el_buffer input = {0};
    size_t chosen = 0;
    for (int i = 3; i < argc; i++) {
        const char *key = strsep(&argv[i], "=");
        need(&p, eligo_options_set(p.options, key, argv[i], NULL) == ELIGO_OK);
    }
    while (argc > 1 && chosen < EL_COUNT(commands) && strcmp(commands[chosen].name, argv[1]) != 0)
        chosen++;
    need(&p,
         argc > 1 && chosen < EL_COUNT(commands) && el_read_file(&input, NULL, SIZE_MAX, &p.err));
    p.input = el_buffer_str(&input);
    cut_lines(&p);
    commands[chosen].run(&p);
    fwrite(el_buffer_str(&p.out).data, 1, p.out.size, stdout);

    el_buffer_free(&p.out);
    el_buffer_free(&input);
    el_buffer_free(&barriers);
    el_arena_free(&p.arena);
    free(p.lines);
    eligo_options_free(p.options);
    return 0;
}
