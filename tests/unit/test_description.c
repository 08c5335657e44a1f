/* A decider's description across the libraries' edges, and its identity. */
#include <math.h>

#include "base/store.h"
#include "kit/common/describe.h"
#include "protocol/identity.h"
#include "testing.h"

static const el_description MODEL = {.name = "m",
                                     .fingerprint = "0123456789abcdef",
                                     .family = "d3",
                                     .readout = "codes",
                                     .precision = "int8",
                                     .max_pixels = 1024};

static void the_identity_follows_what_answers_depend_on(void **state)
{
    el_description changed[] = {MODEL, MODEL, MODEL, MODEL, MODEL, MODEL}, renamed = MODEL;
    el_error err;
    (void)state;
    changed[0].fingerprint = "1";
    changed[1].family = "chat";
    changed[2].readout = "names";
    changed[3].precision = "f32";
    changed[4].max_pixels = 2048;
    changed[5].joint = true;
    for (size_t i = 0; i < EL_COUNT(changed); i++) {
        const el_description over[] = {{.name = "a", .inner = &MODEL, .inner_count = 1},
                                       {.name = "a", .inner = &changed[i], .inner_count = 1}};
        assert_true(el_identity(&changed[i]) != el_identity(&MODEL));
        assert_true(el_identity(&over[0]) != el_identity(&over[1]));
        assert_false(el_check_identity(&over[0], &over[1], false, &err));
        assert_int_equal(el_check_identity(&MODEL, &changed[i], true, &err), i >= 3);
    }
    renamed.name = renamed.path = renamed.device = "other";
    assert_true(el_identity(&renamed) == el_identity(&MODEL));
}

/* Checkpoints hold it. It is FNV-1a over each part's name and value, which end with NUL. */
static void the_identity_never_changes(void **state)
{
    static const char parts[] = "identity\0"
                                "0123456789abcdef\0family\0d3\0readout\0codes\0"
                                "precision\0int8\0max_pixels\0"
                                "1024";
    uint64_t hash = 0xcbf29ce484222325;
    (void)state;
    for (size_t i = 0; i < sizeof parts; i++)
        hash = (hash ^ (unsigned char)parts[i]) * 0x100000001b3;
    assert_true(el_identity(&MODEL) == hash);
}

static void assert_written_as(const el_description *d, const char *json)
{
    el_buffer out = {0};
    el_put(&out, "{");
    el_put_description(&out, d);
    el_put(&out, "}");
    assert_string_equal(out.data, json);
    el_buffer_free(&out);
}

static eligo_options *with_config(void)
{
    static const char calibration[] =
        "{\"format\":\"eligo-calibration\",\"temperatures\":{\"noul\":2},\"threshold\":0.75}";
    static const char config[] =
        "deciders:\n"
        "  first: {model: ./" TINY_GGUF ", orders: 2, calibration: described.json}\n"
        "  far: {url: \"http://127.0.0.1:9\", concurrency: 3}\n"
        "  both: {cascade: [{decider: first, threshold: 0.5}, {decider: far}]}\n";
    eligo_options *options = eligo_options_new(NULL);
    el_error err;
    assert_true(el_replace_text("described.json", el_str_of(calibration), &err));
    assert_true(el_replace_text("described.yaml", el_str_of(config), &err));
    eligo_options_set(options, "config", "described.yaml", NULL);
    return options;
}

static void accessors_and_json_give_the_same_description(void **state)
{
    eligo_options *options = with_config();
    eligo_decider *decider;
    el_description through_accessors, through_json;
    el_arena arena = {0};
    const el_json *info;
    el_error err;
    char *reply;
    (void)state;
    assert_int_equal(
        eligo_decider_inspect(&decider, NULL, "both", options, ELIGO_FETCH_NEVER, NULL), ELIGO_OK);
    assert_string_equal(eligo_decider_text(decider, "over.0.over.0.over.0.format"), "gguf");
    assert_string_equal(eligo_decider_text(decider, "over.1.kind"), "remote");
    assert_true(eligo_decider_number(decider, "over.0.threshold") == 0.75);
    assert_true(eligo_decider_number(decider, "thresholds.0") == 0.5);
    assert_true(isnan(eligo_decider_number(decider, "thresholds.1")));
    assert_true(isnan(eligo_decider_number(decider, "threshold")));
    assert_null(eligo_decider_text(decider, "over.2.name"));

    assert_true(el_description_of_decider(&through_accessors, decider, &arena, &err));
    assert_true(el_json_parse(&info, &arena, el_str_of(eligo_decider_info(decider)),
                              ELIGO_ERR_INTERNAL, &err));
    assert_true(el_description_of_json(&through_json, info, &arena, &err));
    assert_written_as(&through_accessors, eligo_decider_info(decider));
    assert_written_as(&through_json, eligo_decider_info(decider));
    assert_true(el_has_stages(&through_json) && !el_has_stages(through_json.inner));

    assert_int_equal(
        eligo_decider_ask(decider, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), &reply, NULL),
        ELIGO_ERR_ARGUMENT);
    el_arena_free(&arena);
    eligo_decider_close(decider);
    eligo_options_free(options);
}

static void only_a_decider_with_a_local_model_has_a_runtime(void **state)
{
    eligo_options *options = with_config();
    eligo_decider *far, *both;
    (void)state;
    eligo_options_set(options, "threads", "2", NULL);
    eligo_options_set(options, "device", "cpu", NULL);
    assert_int_equal(eligo_decider_open(&far, NULL, "far", options, NULL), ELIGO_OK);
    assert_int_equal(eligo_decider_open(&both, NULL, "both", options, NULL), ELIGO_OK);
    assert_null(eligo_decider_runtime(far));
    assert_true(eligo_runtime_number(eligo_decider_runtime(both), "threads") == 2);
    assert_true(eligo_runtime_number(eligo_decider_runtime(both), "devices") == 1);
    assert_string_equal(eligo_runtime_text(eligo_decider_runtime(both), "devices.0.name"), "cpu");
    eligo_decider_close(far);
    eligo_decider_close(both);
    eligo_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_identity_follows_what_answers_depend_on),
        cmocka_unit_test(the_identity_never_changes),
        cmocka_unit_test(accessors_and_json_give_the_same_description),
        cmocka_unit_test(only_a_decider_with_a_local_model_has_a_runtime)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
