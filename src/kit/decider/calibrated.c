/* A decider with the temperatures and the threshold of a calibration file. A temperature applies to
 * the questions that it was fitted on. The threshold was tested on whole cases, so it applies only
 * to a request that asks the same set of questions. */
#include <math.h>

#include "base/map.h"
#include "base/number.h"
#include "kit/common/wording.h"
#include "kit/decider/decider.h"
#include "kit/hub/hub.h"
#include "protocol/identity.h"

enum { VERSION = 2 };

typedef struct {
    const char *path;
    el_description made_for;
    bool coarse; /* version 1 records less of the decider's identity */
    double temperatures[ELIGO_SCORE + 1], threshold;

    bool names_questions;                   /* if not, it applies to all */
    el_map questions, sets;                 /* by their wordings */
    uint64_t wordings_hash;                 /* of both */
    const char *other_question, *other_set; /* the caveats */
} calibration;

/* was_fitted_on and was_tested_on return false if memory runs out. */
static bool was_fitted_on(const calibration *c, const el_question_ref *q)
{
    el_wording wording;
    return !c->names_questions || (el_wording_of_question(&wording, q, &(el_error){0}) &&
                                   el_map_get(&c->questions, el_str_of(wording.text)) != SIZE_MAX);
}

static bool was_tested_on(const calibration *c, const eligo_questions *questions)
{
    el_wording wording;
    return !c->names_questions || (el_wording_of_set(&wording, questions, &(el_error){0}) &&
                                   el_map_get(&c->sets, el_str_of(wording.text)) != SIZE_MAX);
}

/* A calibration that was fitted on a decision log names no weights, and suits any decider. */
static bool check_fit(const calibration *c, const el_description *inner, el_error *err)
{
    el_error difference;
    return el_check_identity(&c->made_for, inner, c->coarse || !c->made_for.fingerprint,
                             &difference) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "%s was made for %s with %s; run `eligo eval` and `eligo calibrate` again",
                   c->path, c->made_for.name ? c->made_for.name : "a decider", difference.message);
}

static bool describe(el_node *node, eligo_decider *d, el_error *err)
{
    const calibration *c = node->impl;
    el_description *own = &node->description;
    el_buffer settings = {0};
    if (!check_fit(c, own->inner, err))
        return false;
    own->threshold = c->threshold;
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++) {
        own->temperatures[type] = c->temperatures[type];
        el_putf(&settings, "%s\"%s\":", settings.size ? "," : "", el_question_type_name(type));
        el_put_double(&settings, c->temperatures[type]);
    }
    el_put(&settings, "}");
    if (!isnan(c->threshold))
        el_put_member_double(&settings, "threshold", c->threshold);
    if (c->names_questions)
        el_put_member_count(&settings, "questions", c->wordings_hash);
    return el_set_fingerprint(node, &settings, d, err);
}

static bool say_what_is_unchecked(el_node *node, eligo_decider *d, el_error *err)
{
    const calibration *c = node->impl;
    (void)err;
    if (!c->names_questions)
        el_hub_notice(
            d->hub,
            "%s names no questions, so it is applied to all, and holds only for those "
            "that it was fitted on; `eligo eval` and `eligo calibrate` make one that does",
            c->path);
    if (!c->made_for.fingerprint)
        el_hub_notice(d->hub,
                      "%s names no weights, so nothing shows that it was fitted for this decider",
                      c->path);
    return true;
}

static void run(el_node *node, eligo_request *const *requests, size_t count, eligo_result **results)
{
    const calibration *c = node->impl;
    el_node *inner = node->inner->node;
    inner->kind->run(inner, requests, count, results);
    for (size_t r = 0; r < count; r++) {
        el_result_builder builder = {0};
        if (eligo_result_error(results[r]))
            continue;
        if (el_result_builder_begin(&builder, requests[r]))
            el_result_builder_charge(&builder, results[r]);
        for (size_t i = 0; !builder.failure && i < builder.count; i++) {
            const el_question_ref q = el_question_at(builder.questions, i);
            double *p = builder.probabilities + q.first_option;
            memcpy(p, eligo_result_probabilities(results[r], i, NULL), q.option_count * sizeof *p);
            if (was_fitted_on(c, &q))
                el_temper(p, q.option_count, c->temperatures[q.type]);
            el_result_builder_note_stage(&builder, i, eligo_result_stage(results[r], i));
        }
        eligo_result_free(results[r]);
        results[r] = el_result_builder_end(&builder, node, requests[r]);
    }
}

double el_calibrated_threshold(const el_node *node, const eligo_questions *questions)
{
    const calibration *c = node->impl;
    return isnan(c->threshold) || was_tested_on(c, questions) ? c->threshold : INFINITY;
}

const char *el_calibrated_caveat(const el_node *node, const eligo_questions *questions,
                                 bool with_threshold)
{
    const calibration *c = node->impl;
    for (size_t i = 0; i < eligo_questions_count(questions); i++) {
        const el_question_ref q = el_question_at(questions, i);
        if (!was_fitted_on(c, &q))
            return c->other_question;
    }
    return with_threshold && isinf(el_calibrated_threshold(node, questions)) ? c->other_set : NULL;
}

/* ---- The file ---- */

/* An item is a wording, or an object that has one. */
static bool read_wordings(calibration *c, el_map *wordings, const el_config_file *file,
                          const char *key)
{
    const el_json *list = el_json_get(file->root, key);
    if (!el_expect(file, list, EL_JSON_ARRAY, key))
        return false;
    for (size_t i = 0; i < el_json_size(list, EL_JSON_ARRAY); i++) {
        const el_json *item = &list->items[i];
        const el_str wording =
            el_json_str(item->type == EL_JSON_OBJECT ? el_json_get(item, "wording") : item);
        if (wording.size != EL_WORDING_DIGITS)
            return el_config_file_fail(file, item, "an item of \"%s\" is damaged", key);
        if (el_map_add(wordings, wording, i) == SIZE_MAX)
            return el_fail_memory(file->err);
        c->wordings_hash = el_hash(c->wordings_hash, wording.data, wording.size);
    }
    return true;
}

static bool read_questions(calibration *c, const el_config_file *file, el_arena *arena)
{
    const el_json *questions = el_json_get(file->root, "questions");
    c->names_questions = questions != NULL;
    c->other_question = el_arena_format(
        arena,
        "%s was fitted on other questions or wording, such as \"%.100s\"; these are left "
        "uncalibrated%s",
        c->path, el_member_text(el_json_at(questions, 0), "id"),
        isnan(c->threshold) ? "" : ", and get no \"act\" from it");
    c->other_set = el_arena_format(arena,
                                   "the threshold of %s was tested on another set or order of "
                                   "questions, so these get no \"act\" from it",
                                   c->path);
    return ((c->other_question && c->other_set) || el_fail_memory(file->err)) &&
           read_wordings(c, &c->questions, file, "questions") &&
           read_wordings(c, &c->sets, file, "question_sets");
}

static void close_calibration(el_node *node)
{
    calibration *c = node->impl;
    el_map_free(&c->questions);
    el_map_free(&c->sets);
}

static bool read_file(calibration *c, const el_config_file *file, el_arena *arena)
{
    const el_json *temperatures = el_json_get(file->root, "temperatures"),
                  *decider = el_json_get(file->root, "decider");
    if (!el_str_is(el_json_str(el_json_get(file->root, "format")), "eligo-calibration"))
        return el_config_file_fail(file, NULL,
                                   "this is no calibration file; `eligo calibrate` writes one");
    bool ok = el_check_version(file, file->root, VERSION) &&
              el_expect_keys(file, temperatures, "temperatures", "noul, choice, score") &&
              el_take_number(file, file->root, "threshold", 0, 1, &c->threshold) &&
              el_description_of_json(&c->made_for, decider, arena, file->err);
    c->coarse = el_member_number(file->root, "version") < 2;
    for (eligo_question_type type = ELIGO_NOUL; ok && type <= ELIGO_SCORE; type++)
        ok = el_take_number(file, temperatures, el_question_type_name(type), 0.01, 100,
                            &c->temperatures[type]);
    return ok && read_questions(c, file, arena);
}

el_node *el_calibrated_node(eligo_decider *d, const char *name, el_node *inner, const char *path)
{
    static const el_node_kind kind = {.is = EL_CALIBRATED,
                                      .describe = describe,
                                      .load = say_what_is_unchecked,
                                      .run = run,
                                      .close = close_calibration};
    el_node *node = el_new_node(d, &kind, name, sizeof(calibration), 1);
    el_config_file file;
    if (!node)
        return NULL;
    node->inner->node = inner;
    *(calibration *)node->impl =
        (calibration){.path = path, .temperatures = {1, 1, 1}, .threshold = NAN};
    const bool ok = el_config_file_open(&file, path, d->config.err) &&
                    read_file(node->impl, &file, &d->config.arena);
    el_config_file_close(&file);
    return ok ? node : NULL;
}
