/* A local model with the heads of a .learned file. A head answers the question that it was learned
 * for, in that wording, and the model answers any other. */
#include "kit/common/learned.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/map.h"
#include "kit/common/errors.h"
#include "kit/common/state.h"
#include "kit/common/wording.h"
#include "kit/decider/decider.h"
#include "protocol/identity.h"
#include "protocol/questions.h"

typedef struct {
    const char *path;
    el_learned file;
    el_map heads; /* by their questions' wordings */
    eligo_questions *any_questions;
    const char *caveat;
} learned;

/* *head is SIZE_MAX if the question has none. */
static bool find_head(size_t *head, const learned *l, const el_question_ref *q, el_error *err)
{
    el_wording wording;
    const bool ok = el_wording_of_question(&wording, q, err);
    *head = ok ? el_map_get(&l->heads, el_str_of(wording.text)) : SIZE_MAX;
    return ok;
}

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    learned *l = node->impl;
    el_description *own = &node->description;
    el_buffer settings = {0};
    el_error difference;
    if (!el_check_identity(&l->file.made_for, own->inner, false, &difference))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s was learned on a base with %s; run `eligo learn` again", l->path,
                       difference.message);
    if (own->inner->width != l->file.width)
        return el_fail(err, ELIGO_ERR_FORMAT, "%s: it is damaged: its width is not its base's",
                       l->path);
    own->path = l->path;
    l->caveat = el_arena_format(&d->config.arena,
                                "%s was learned for other questions or wording, such as \"%.*s\"; "
                                "its base answers these untaught",
                                own->name, EL_SHOW(el_question_at(l->file.questions, 0).id));
    el_putf(&settings, "learned %016" PRIx64, l->file.checksum);
    settings.failed |= !l->caveat;
    return el_set_fingerprint(node, &settings, d, err);
}

/* ---- Answering ---- */

/* Whether the base is given all the file's questions, however few a request asks. */
static bool asks_all(const el_node *node)
{
    return ((const learned *)node->impl)->file.on_encoder || node->description.joint;
}

/* The base gets the file's own questions, since its features depend on the order of the options.
 * NULL if the request has none of them. */
static eligo_request *request_features(const el_node *node, el_result_builder *builder,
                                       const size_t *heads, const eligo_request *request)
{
    const eligo_questions *own = ((const learned *)node->impl)->file.questions;
    bool any = false;
    for (size_t i = 0; i < builder->count; i++) {
        any |= heads[i] != SIZE_MAX;
        if (heads[i] != SIZE_MAX && !asks_all(node))
            el_result_builder_select(builder, heads[i], 0);
    }
    return any ? el_result_builder_derive_among(builder, request, own) : NULL;
}

static size_t option_with_key(const el_question_ref *q, el_str key, size_t likely)
{
    size_t option = likely % q->option_count;
    for (size_t tried = 1; tried < q->option_count && !el_str_equal(el_option_key(q, option), key);
         tried++)
        option = (option + 1) % q->option_count;
    return option;
}

static void take_features(const el_node *node, el_result_builder *builder, const size_t *heads,
                          const eligo_result *result)
{
    const el_learned *file = &((const learned *)node->impl)->file;
    for (size_t i = 0, asked = 0; i < builder->count; i++) {
        if (heads[i] == SIZE_MAX)
            continue;
        const el_question_ref q = el_question_at(builder->questions, i);
        const el_question_ref own = el_question_at(file->questions, heads[i]);
        const size_t place = asks_all(node) ? heads[i] : asked++;
        double p[EL_MAX_OPTIONS];
        el_apply_head(p, &file->heads[heads[i]], own.option_count, file->width,
                      el_features_of(result, place, file->width));
        for (size_t k = 0; k < q.option_count; k++)
            builder->probabilities[q.first_option + k] =
                p[option_with_key(&own, el_option_key(&q, k), k)];
    }
}

static eligo_request *request_others(el_result_builder *builder, const size_t *heads,
                                     const eligo_request *request)
{
    for (size_t i = 0; i < builder->count; i++)
        if (heads[i] == SIZE_MAX)
            el_result_builder_select(builder, i, 0);
    return builder->selected_count ? el_result_builder_derive(builder, request) : NULL;
}

static void take_others(el_result_builder *builder, const size_t *heads, const eligo_result *result)
{
    for (size_t i = 0, asked = 0, count; i < builder->count; i++) {
        if (heads[i] != SIZE_MAX)
            continue;
        const double *p = eligo_result_probabilities(result, asked++, &count);
        memcpy(builder->probabilities + eligo_questions_offset(builder->questions, i), p,
               count * sizeof *p);
    }
}

/* Takes ownership of the result. */
static void take_failure(const el_node *node, el_result_builder *builder, eligo_result **result,
                         bool had_head)
{
    const eligo_error *error = eligo_result_error(*result);
    if (had_head || eligo_error_status(error) != ELIGO_ERR_UNSUPPORTED ||
        !eligo_error_question(error)) {
        builder->failure = *result;
        *result = NULL;
        return;
    }
    el_error err;
    el_error_set(&err, ELIGO_ERR_REQUEST,
                 "%s has learned no question \"%s\" in this wording, and its base is asked: %s",
                 node->name, eligo_error_question(error), eligo_error_message(error));
    el_result_builder_fail(builder, &err);
}

static void run_round(const el_node *node, el_round *round, size_t *const *heads, bool with_heads)
{
    eligo_model *base = el_model_of(node->inner->node);
    if (round->count)
        (with_heads ? eligo_run_features : eligo_run)(base, round->requests, round->count,
                                                      round->results);
    for (size_t k = 0; k < round->count; k++) {
        const size_t owner = round->owners[k];
        el_result_builder *builder = &round->builders[owner];
        if (eligo_result_error(round->results[k])) {
            take_failure(node, builder, &round->results[k], with_heads);
            continue;
        }
        el_result_builder_charge(builder, round->results[k]);
        if (with_heads)
            take_features(node, builder, heads[owner], round->results[k]);
        else
            take_others(builder, heads[owner], round->results[k]);
    }
    el_round_clear(round);
}

/* Each question's head. NULL on failure, which sets builder->failure. */
static size_t *find_heads(const learned *l, el_result_builder *builder)
{
    el_error err = EL_OUT_OF_MEMORY;
    size_t *heads = el_arena_new(&builder->arena, builder->count, sizeof *heads);
    for (size_t i = 0; heads && i < builder->count; i++) {
        const el_question_ref q = el_question_at(builder->questions, i);
        if (!find_head(&heads[i], l, &q, &err))
            heads = NULL;
    }
    if (!heads)
        el_result_builder_fail(builder, &err);
    return heads;
}

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    el_round round = {0};
    size_t **heads = el_new(count, sizeof *heads);
    if (heads && el_round_begin(&round, requests, count)) {
        el_result_builder *builders = round.builders;
        for (size_t i = 0; i < count; i++) {
            heads[i] = find_heads(node->impl, &builders[i]);
            if (heads[i] && !builders[i].failure)
                el_round_add(&round, i, request_others(&builders[i], heads[i], requests[i]));
        }
        run_round(node, &round, heads, false);
        for (size_t i = 0; i < count; i++)
            if (heads[i] && !builders[i].failure)
                el_round_add(&round, i,
                             request_features(node, &builders[i], heads[i], requests[i]));
        run_round(node, &round, heads, true);
    }
    el_round_end(&round, node, requests, count, results);
    free(heads);
}

const char *el_learned_caveat(const el_node *node, const eligo_questions *questions)
{
    const learned *l = node->impl;
    for (size_t i = 0, head; i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        if (!find_head(&head, l, &q, &(el_error){0}) || head == SIZE_MAX)
            return l->caveat;
    }
    return NULL;
}

bool el_was_learned_from(const el_node *node, const eligo_request *request)
{
    const learned *l = node->impl;
    uint64_t input;
    return el_hash_input(&input, request, l->any_questions, &(el_error){0}) &&
           el_learned_has_input(&l->file, input);
}

/* ---- Opening ---- */

static void close_learned(el_node *node)
{
    learned *l = node->impl;
    eligo_questions_free(l->any_questions);
    el_map_free(&l->heads);
    el_learned_free(&l->file);
}

static bool index_heads(learned *l, el_error *err)
{
    for (size_t i = 0; i < eligo_questions_count(l->file.questions); i++) {
        const el_question_ref q = el_question_at(l->file.questions, i);
        el_wording wording;
        if (!el_wording_of_question(&wording, &q, err))
            return false;
        if (el_map_add(&l->heads, el_str_of(wording.text), i) == SIZE_MAX)
            return el_fail_memory(err);
    }
    return true;
}

/* A file that has left the path that it was learned from is looked for beside the heads. */
static const char *find_moved(const learned *l, const char *given, el_arena *arena)
{
    if (!el_path_is_absolute(given) || el_path_stat(given, NULL) != EL_PATH_MISSING)
        return given;
    const char *beside = el_path_beside(l->path, el_path_name(given).data, arena);
    return beside && el_path_stat(beside, NULL) != EL_PATH_MISSING ? beside : given;
}

static el_node *base_node(eligo_decider *d, const learned *l)
{
    el_arena *arena = &d->config.arena;
    el_node *base = el_plain_model_node(d, NULL, find_moved(l, l->file.base, arena));
    if (base)
        base->has_heads = true;
    for (size_t i = 0; base && i < EL_BASE_OPTIONS; i++) {
        const char *key = el_base_option(i), *value = l->file.options[i];
        if (value && !el_set_option(base, key, find_moved(l, value, arena), d->config.err)) {
            el_error_prefix(d->config.err, "%s", l->path);
            return NULL;
        }
    }
    return base;
}

el_node *el_learned_node(eligo_decider *d, const char *name, const char *path)
{
    static const el_node_kind kind = {
        .is = EL_LEARNED, .describe = describe, .run = run, .close = close_learned};
    el_error *err = d->config.err;
    el_node *node = el_new_node(d, &kind, name, sizeof(learned), 1);
    if (!node)
        return NULL;
    learned *l = node->impl;
    l->path = path;
    if (!name)
        node->name = el_arena_copy(&d->config.arena, el_path_name(path));
    if (!(node->name || el_fail_memory(err)) || !el_learned_read(&l->file, path, err) ||
        !index_heads(l, err) || !el_any_questions(&l->any_questions, err))
        return NULL;
    node->parts = 2;
    node->inner->node = base_node(d, l);
    return node->inner->node ? node : NULL;
}
