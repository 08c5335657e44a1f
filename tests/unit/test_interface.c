/* The public headers, through the shared libraries. */
#include <math.h>

#include "eligo_kit.h"
#include "testing.h"

static eligo_request *parse(const char *json)
{
    eligo_request *request;
    assert_int_equal(eligo_request_parse(&request, json, strlen(json), NULL), ELIGO_OK);
    return request;
}

static double number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtod(found + strlen(key), NULL) : -1;
}

static void a_result_has_probabilities_and_measures(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "2");
    eligo_request *request = parse(SAMPLE_REQUEST);
    eligo_result *result;
    char *reply = ask_sample(model);
    size_t count;
    (void)state;
    assert_int_equal(eligo_run(model, &request, 1, &result), ELIGO_OK);
    eligo_request_free(request);
    eligo_model_close(model);

    assert_null(eligo_result_error(result));
    assert_string_equal(eligo_result_json(result), reply);
    assert_int_equal(eligo_result_question_count(result), 2);
    const double *p = eligo_result_probabilities(result, 0, &count);
    assert_int_equal(count, 3);
    assert_true(fabs(p[0] + p[1] + p[2] - 1) < 1e-12);
    p = eligo_result_probabilities(result, 1, &count);
    assert_true(count == 2 && p[1] == number_after(reply, "\"noul\":"));
    assert_null(eligo_result_probabilities(result, 2, &count));
    assert_int_equal(eligo_result_measure(result, ELIGO_INPUT_TOKENS),
                     number_after(reply, "\"input_tokens\":"));
    assert_true(eligo_result_measure(result, ELIGO_FORWARD_SECONDS) > 0);
    assert_true(eligo_result_measure(result, (eligo_measure)1000) == 0);
    eligo_result_free(result);
    eligo_string_free(reply);
}

static void each_request_of_a_run_has_its_own_fate(void **state)
{
    static const eligo_status fates[] = {ELIGO_ERR_CANCELLED, ELIGO_OK, ELIGO_ERR_DEADLINE,
                                         ELIGO_ERR_UNSUPPORTED, ELIGO_ERR_ARGUMENT};
    eligo_model *model = open_model(TINY_CHAT, "2");
    eligo_request *requests[] = {parse(SAMPLE_REQUEST), parse(SAMPLE_REQUEST),
                                 parse(SAMPLE_REQUEST), parse(PHOTO_REQUEST), NULL};
    eligo_result *results[5];
    char *alone = ask_sample(model);
    (void)state;
    eligo_request_cancel(requests[0]);
    eligo_request_set_deadline(requests[1], 3600);
    eligo_request_set_deadline(requests[2], -1);
    assert_int_equal(eligo_run(model, requests, 5, results), ELIGO_ERR_CANCELLED);
    assert_string_equal(eligo_result_json(results[1]), alone);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(eligo_error_status(eligo_result_error(results[i])), fates[i]);
        eligo_result_free(results[i]);
        eligo_request_free(requests[i]);
    }
    eligo_string_free(alone);
    eligo_model_close(model);
}

/* The deadlines grow until one is met, so they fall in every part of the pass. */
static void a_pass_that_is_stopped_leaves_nothing_behind(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "2"), *fresh = open_model(TINY_FOLDER, "1");
    char *wanted = ask_sample(fresh);
    eligo_status status = ELIGO_ERR_DEADLINE;
    (void)state;
    for (int turn = 0; status == ELIGO_ERR_DEADLINE; turn++) {
        eligo_request *request = parse(SAMPLE_REQUEST);
        eligo_result *result;
        eligo_request_set_deadline(request, 1e-5 * pow(1.2, turn));
        status = eligo_run(model, &request, 1, &result);
        if (status != ELIGO_ERR_DEADLINE)
            assert_string_equal(eligo_result_json(result), wanted);
        eligo_result_free(result);
        eligo_request_free(request);
    }
    eligo_string_free(wanted);
    eligo_model_close(fresh);
    eligo_model_close(model);
}

static void an_error_names_the_field_the_question_and_the_limit(void **state)
{
    static const char json[] = "{\"state\":1,\"questions\":{\"mood\":{\"type\":\"score\","
                               "\"criteria\":[0,1,2,3,4,5,6,7,8,9,10]}}}";
    eligo_request *request;
    eligo_error *error;
    (void)state;
    assert_int_equal(eligo_request_parse(&request, json, strlen(json), &error), ELIGO_ERR_REQUEST);
    assert_null(request);
    assert_string_equal(eligo_error_field(error), "questions.mood.criteria");
    assert_string_equal(eligo_error_question(error), "mood");
    assert_int_equal(eligo_error_limit(error), 10);
    eligo_error_free(error);
}

static void a_bad_option_changes_nothing(void **state)
{
    eligo_options *options = eligo_options_new(NULL);
    (void)state;
    assert_int_equal(eligo_options_set(options, "threads", "3", NULL), ELIGO_OK);
    assert_int_equal(eligo_options_set(options, "threads", "0", NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_options_set(options, "colour", "red", NULL), ELIGO_ERR_ARGUMENT);
    eligo_options *copy = eligo_options_new(options);
    eligo_options_free(options);
    assert_string_equal(eligo_options_get(copy, "threads"), "3");
    assert_null(eligo_options_get(copy, "precision"));
    eligo_options_free(copy);
}

static void models_share_a_runtime_but_not_its_cached_prefixes(void **state)
{
    const char *const paths[] = {TINY_FOLDER, TINY_GGUF};
    eligo_runtime *runtime;
    eligo_model *models[2];
    (void)state;
    assert_int_equal(eligo_runtime_open(&runtime, NULL, NULL), ELIGO_OK);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(eligo_model_open_on(&models[i], runtime, paths[i], NULL, NULL), ELIGO_OK);
    assert_ptr_equal(eligo_model_runtime(models[1]), runtime);
    eligo_runtime_close(runtime);
    for (size_t turn = 0; turn < 4; turn++) {
        eligo_model *own = open_model(paths[turn % 2], "1");
        char *wanted = ask_sample(own), *got = ask_sample(models[turn % 2]);
        assert_string_equal(got, wanted);
        eligo_string_free(wanted);
        eligo_string_free(got);
        eligo_model_close(own);
    }
    eligo_model_close(models[0]);
    eligo_model_close(models[1]);
}

static void null_is_refused_or_ignored(void **state)
{
    eligo_model *model;
    eligo_decider *decider;
    char *text;
    (void)state;
    assert_int_equal(eligo_model_open(&model, NULL, NULL, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_model_open(NULL, TINY_FOLDER, NULL, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_describe(&text, NULL, NULL, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_ask(NULL, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), &text, NULL),
                     ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_decider_open(&decider, NULL, NULL, NULL, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_hub_list(NULL, &text, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_read_document(&text, NULL, NULL), ELIGO_ERR_ARGUMENT);
    assert_true(!model && !decider && !text);
    eligo_model_close(NULL);
    eligo_decider_close(NULL);
    eligo_result_free(NULL);
    eligo_error_free(NULL);
}

static void a_decider_answers_as_its_model(void **state)
{
    eligo_decider *decider;
    char *got;
    (void)state;
    assert_int_equal(eligo_decider_open(&decider, NULL, TINY_GGUF, NULL, NULL), ELIGO_OK);
    assert_int_equal(eligo_decider_ask(decider, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), &got, NULL),
                     ELIGO_OK);
    char *wanted = ask_sample(eligo_decider_model(decider));
    assert_string_equal(got, wanted);
    eligo_string_free(got);
    eligo_string_free(wanted);
    eligo_decider_close(decider);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_has_probabilities_and_measures),
        cmocka_unit_test(each_request_of_a_run_has_its_own_fate),
        cmocka_unit_test(a_pass_that_is_stopped_leaves_nothing_behind),
        cmocka_unit_test(an_error_names_the_field_the_question_and_the_limit),
        cmocka_unit_test(a_bad_option_changes_nothing),
        cmocka_unit_test(models_share_a_runtime_but_not_its_cached_prefixes),
        cmocka_unit_test(null_is_refused_or_ignored),
        cmocka_unit_test(a_decider_answers_as_its_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
