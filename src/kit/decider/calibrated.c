/* A decider with the temperatures and the threshold of a calibration file. */
#include <math.h>

#include "base/number.h"
#include "kit/decider/decider.h"
#include "protocol/identity.h"

enum { VERSION = 2 };

typedef struct {
    const char *path;
    el_description made_for;
    bool coarse; /* version 1 records less of the decider's identity */
    double temperatures[ELIGO_SCORE + 1], threshold;
} calibration;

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
    return el_set_fingerprint(node, &settings, d, err);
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
    return ok;
}

el_node *el_calibrated_node(eligo_decider *d, const char *name, el_node *inner, const char *path)
{
    static const el_node_kind kind = {.is = EL_CALIBRATED, .describe = describe, .run = run};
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
