#include "workbench/learn/base.h"

#include "base/file.h"
#include "kit/common/describe.h"
#include "kit/common/errors.h"
#include "kit/common/state.h"

bool ln_base_open(ln_base *b, ln_base_settings settings, el_error *err)
{
    *b = (ln_base){.settings = settings, .model = eligo_decider_model(settings.decider)};
    if (!el_description_of_decider(&b->description, settings.decider, &b->arena, err))
        return false;
    if (!b->model)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "a head reads the inside of one model on this machine, and %s is a %s "
                       "decider; name a model, such as " LN_DEFAULT_BASE,
                       b->description.name, eligo_decider_text(settings.decider, "kind"));
    b->width = (size_t)b->description.width;
    b->is_encoder = b->description.features > 0;
    const double threads = eligo_runtime_number(eligo_model_runtime(b->model), "threads");
    return el_pool_open(&b->pool, (size_t)threads, err);
}

void ln_base_close(ln_base *b)
{
    el_pool_close(b->pool);
    el_arena_free(&b->arena);
}

/* A name from the hub works on any machine. A path is made absolute, to work from any folder. */
static const char *lasting_name(const ln_base *b, el_arena *arena)
{
    const char *name = b->settings.name;
    const char *given = el_path_real(name, arena),
               *found = el_path_real(b->description.path, arena);
    const bool is_path =
        given && found && (!strcmp(given, found) || el_path_is_inside(found, given));
    return is_path ? el_path_absolute(name, arena) : name;
}

bool ln_begin_learned(el_learned *l, const ln_base *b, const eligo_questions *questions,
                      el_error *err)
{
    *l = (el_learned){.made_for = b->description,
                      .width = b->width,
                      .on_encoder = b->is_encoder,
                      .questions = eligo_questions_hold(questions)};
    l->base = lasting_name(b, &l->arena);
    bool ok = l->base != NULL;
    for (size_t i = 0; ok && i < EL_BASE_OPTIONS; i++) {
        const el_str key = el_str_of(el_base_option(i));
        const char *given = eligo_options_get(b->settings.options, key.data);
        l->options[i] = el_str_is(key, "precision") ? b->description.precision : given;
        if (given && el_is_listed(NULL, "base, mmproj", key)) {
            l->options[i] = el_path_absolute(given, &l->arena);
            ok = l->options[i] != NULL;
        }
    }
    return (ok || el_fail_memory(err)) && el_learned_allocate(l, err);
}

static void *copy_of(const void *values, size_t count, size_t size, el_arena *arena)
{
    void *copy = el_arena_new(arena, count, size);
    return copy ? memcpy(copy, values, count * size) : NULL;
}

bool ln_copy_features(el_features *features, size_t count, const eligo_result *result,
                      const ln_base *b, el_arena *arena, el_error *err)
{
    const float *state =
        copy_of(eligo_result_features(result, NULL), b->width, sizeof(float), arena);
    bool ok = state != NULL;
    for (size_t i = 0, options; ok && i < count; i++) {
        features[i] = (el_features){.state = state};
        if (b->is_encoder)
            continue;
        const double *start = eligo_result_probabilities(result, i, &options);
        features[i].start = copy_of(start, options, sizeof *start, arena);
        features[i].question =
            copy_of(el_features_of(result, i, b->width).question, b->width, sizeof(float), arena);
        ok = features[i].start && features[i].question;
    }
    return ok || el_fail_memory(err);
}

/* What the encoder reads for an option: its description, or else its name in words. */
static bool read_option(const el_json **state, const el_question_ref *q, size_t option,
                        el_arena *arena, el_error *err)
{
    eligo_error *error = NULL;
    char *given;
    if (!el_check(eligo_questions_description(q->set, q->index, option, &given, &error), &error,
                  err))
        return false;
    const bool is_described = el_str_trim(el_str_of(given)).size;
    char *text = el_arena_copy(arena, is_described ? el_str_of(given) : el_option_key(q, option));
    eligo_string_free(given);
    if (!text)
        return el_fail_memory(err);
    for (char *at = text; !is_described && (at = strchr(at, '_'));)
        *at = ' ';
    const bool is_json = is_described && strchr("{[", *text) &&
                         el_json_parse(state, arena, el_str_of(text), ELIGO_ERR_REQUEST, err);
    if (!is_json)
        *state = el_json_new_string(arena, el_str_of(text));
    return *state || el_fail_memory(err);
}

/* *vector stays NULL if the option has no word that the encoder knows. */
static bool encode_option(const float **vector, ln_base *b, const el_question_ref *q, size_t option,
                          el_error *err)
{
    const el_json *state;
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    el_features features = {0};
    bool ok = read_option(&state, q, option, &b->arena, err) &&
              el_request_of_state(&request, q->set, state, NULL, 0, err);
    const eligo_status status = ok ? eligo_run_features(b->model, &request, 1, &result) : ELIGO_OK;
    if (ok && status == ELIGO_OK)
        ok = ln_copy_features(&features, 1, result, b, &b->arena, err);
    else if (ok && status != ELIGO_ERR_REQUEST)
        ok = el_fail_as(err, eligo_result_error(result));
    *vector = features.state;
    eligo_result_free(result);
    eligo_request_free(request);
    return ok;
}

bool ln_describe_options(const float *const **out, ln_base *b, const el_question_ref *q,
                         el_error *err)
{
    *out = NULL;
    if (!b->is_encoder || q->type == ELIGO_NOUL)
        return true;
    const float **vectors = el_arena_new(&b->arena, q->option_count, sizeof *vectors);
    bool ok = vectors || el_fail_memory(err);
    for (size_t k = 0; ok && k < q->option_count; k++)
        ok = encode_option(&vectors[k], b, q, k, err);
    *out = vectors;
    return ok;
}
