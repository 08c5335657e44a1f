/* A decider with the temperatures and the threshold of a calibration file. */
#include "kit/decider/decider.h"

enum { VERSION = 1 };

typedef struct {
    const char *path;
    const char *made_for[3]; /* the values of `identity_keys` that it was fitted for */
    const char *made_for_name;
    double temperatures[ELIGO_SCORE + 1], threshold;
} calibration;

/* The members of a decider's info that must match for a calibration to apply. */
static const char identity_keys[][12] = {"identity", "family", "readout"};

static bool describe(el_node *node, el_buffer *out, eligo_decider *d, el_error *err)
{
    const calibration *c = node->impl;
    const el_node *inner = node->inner->node;
    (void)d;
    for (size_t i = 0; i < EL_COUNT(identity_keys); i++) {
        const el_str actual = el_json_str(el_json_get(inner->info, identity_keys[i]));
        if (c->made_for[i] && !el_str_is(actual, c->made_for[i]))
            return el_fail(err, ELIGO_ERR_ARGUMENT,
                           "%s was made for %s with the %s %s, and %s has \"%s\"; run `eligo eval` "
                           "and `eligo calibrate` again",
                           c->path, c->made_for_name, identity_keys[i], c->made_for[i], inner->name,
                           actual.data);
    }
    el_put(out, ",\"temperatures\":{");
    const size_t start = out->size;
    for (eligo_question_type type = ELIGO_NOUL; type <= ELIGO_SCORE; type++)
        el_put_member_double(out, el_question_type_name(type), c->temperatures[type]);
    el_put(out, "}");
    if (c->threshold >= 0)
        el_put_member_double(out, "threshold", c->threshold);
    el_describe_over(out, node,
                     out->failed ? el_str_of("") : (el_str){out->data + start, out->size - start});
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
            el_temper(p, q.option_count, c->temperatures[q.type]);
            el_result_builder_note_stage(&builder, i, eligo_result_stage(results[r], i));
        }
        eligo_result_free(results[r]);
        results[r] = el_result_builder_end(&builder, node, requests[r]);
    }
}

static bool copy_text(const char **text, const el_config_file *file, const el_json *object,
                      const char *key, el_arena *arena)
{
    const char *given = NULL;
    if (!el_take_text(file, object, key, &given))
        return false;
    if (!given)
        return true;
    *text = el_arena_copy(arena, el_str_of(given));
    return *text || el_fail_memory(file->err);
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
              copy_text(&c->made_for_name, file, decider, "name", arena);
    for (eligo_question_type type = ELIGO_NOUL; ok && type <= ELIGO_SCORE; type++)
        ok = el_take_number(file, temperatures, el_question_type_name(type), 0.01, 100,
                            &c->temperatures[type]);
    for (size_t i = 0; ok && i < EL_COUNT(identity_keys); i++)
        ok = copy_text(&c->made_for[i], file, decider, identity_keys[i], arena);
    return ok;
}

el_node *el_calibrated_node(eligo_decider *d, const char *name, el_node *inner, const char *path)
{
    static const el_node_kind kind = {.name = "calibrated", .describe = describe, .run = run};
    el_node *node = el_new_node(d, &kind, name, sizeof(calibration), 1);
    el_config_file file;
    if (!node)
        return NULL;
    node->inner->node = inner;
    *(calibration *)node->impl = (calibration){
        .path = path, .made_for_name = "a decider", .temperatures = {1, 1, 1}, .threshold = -1};
    const bool ok = el_config_file_open(&file, path, d->config.err) &&
                    read_file(node->impl, &file, &d->config.arena);
    el_config_file_close(&file);
    return ok ? node : NULL;
}
