/* Questions as a handle, and requests and results without JSON, through the shared library. */
#include "testing.h"

static const char QUESTIONS[] =
    "{\"team\":{\"type\":\"choice\",\"instructions\":\"Who?\",\"critera\":1,"
    "\"criteria\":{\"a\":\"x\",\"b\":null,\"c\":[1,2]}},"
    "\"urgent\":{\"type\":\"noul\"},"
    "\"mo\\u0000od\":{\"type\":\"score\",\"levels\":[\"calm\",2.50,{}]}}";

static eligo_questions *parse_questions(const char *json)
{
    eligo_questions *questions;
    assert_int_equal(eligo_questions_parse(&questions, json, strlen(json), NULL), ELIGO_OK);
    return questions;
}

static eligo_request *parse_for(const eligo_questions *questions, const char *json)
{
    eligo_request *request;
    assert_int_equal(
        eligo_request_parse_for(&request, questions, json, strlen(json), NULL, NULL, 0, NULL),
        ELIGO_OK);
    return request;
}

/* Frees the text. */
static void assert_text(eligo_status status, char *const *text, const char *wanted)
{
    assert_int_equal(status, ELIGO_OK);
    assert_string_equal(*text, wanted);
    eligo_string_free(*text);
}

static void accessors_give_ids_types_and_options(void **state)
{
    eligo_questions *q = parse_questions(QUESTIONS);
    size_t length;
    char *text;
    (void)state;
    assert_int_equal(eligo_questions_count(q), 3);
    assert_memory_equal(eligo_questions_id(q, 2, &length), "mo\0od", 6);
    assert_int_equal(length, 5);
    assert_int_equal(eligo_questions_type(q, 0), ELIGO_CHOICE);
    assert_int_equal(eligo_questions_type(q, 2), ELIGO_SCORE);
    assert_int_equal(eligo_questions_option_count(q, 1), 2);
    assert_int_equal(eligo_questions_offset(q, 2), 5);
    assert_int_equal(eligo_questions_offset(q, 3), 8);
    assert_string_equal(eligo_questions_option_key(q, 1, 1, NULL), "true");
    assert_string_equal(eligo_questions_option_name(q, 1, 1, NULL), "yes");
    assert_string_equal(eligo_questions_option_key(q, 2, 0, NULL), "0");
    assert_string_equal(eligo_questions_option_name(q, 2, 0, NULL), "calm");
    assert_string_equal(eligo_questions_option_name(q, 2, 1, NULL), "2.50");
    assert_string_equal(eligo_questions_option_name(q, 2, 2, NULL), "2");
    assert_string_equal(eligo_questions_ignored(q, 0, 0), "critera");
    assert_null(eligo_questions_ignored(q, 0, 1));
    assert_null(eligo_questions_ignored(q, 2, 0));
    assert_text(eligo_questions_instructions(q, 0, &text, NULL), &text, "Who?");
    assert_text(eligo_questions_instructions(q, 1, &text, NULL), &text, "");
    assert_text(eligo_questions_description(q, 0, 2, &text, NULL), &text, "[1, 2]");
    assert_text(eligo_questions_json(q, &text, NULL), &text, QUESTIONS);

    assert_null(eligo_questions_id(q, 3, &length));
    assert_int_equal(length, 0);
    assert_null(eligo_questions_option_name(q, 0, 3, NULL));
    assert_null(eligo_questions_option_key(NULL, 0, 0, NULL));
    assert_int_equal(eligo_questions_description(q, 0, 3, &text, NULL), ELIGO_ERR_ARGUMENT);
    assert_null(text);
    eligo_questions_free(q);
}

static void a_bad_question_is_named(void **state)
{
    static const char json[] = "{\"q\":{\"type\":\"choice\"}}";
    eligo_questions *questions;
    eligo_error *error;
    (void)state;
    assert_int_equal(eligo_questions_parse(&questions, json, strlen(json), &error),
                     ELIGO_ERR_REQUEST);
    assert_null(questions);
    assert_string_equal(eligo_error_field(error), "questions.q.criteria");
    eligo_error_free(error);
}

static void a_selection_reorders_and_outlives_its_source(void **state)
{
    eligo_questions *all = parse_questions(QUESTIONS), *some;
    char *json;
    (void)state;
    assert_int_equal(
        eligo_questions_select(&some, all, (size_t[]){1, 0}, (size_t[]){0, 2}, 2, NULL), ELIGO_OK);
    eligo_questions_free(all);
    assert_int_equal(eligo_questions_offset(some, 1), 2);
    assert_text(eligo_questions_json(some, &json, NULL), &json,
                "{\"urgent\":{\"type\":\"noul\"},\"team\":{\"type\":\"choice\","
                "\"instructions\":\"Who?\",\"criteria\":{\"c\":[1,2],\"a\":\"x\",\"b\":null}}}");
    eligo_questions_free(some);
}

static void a_bad_selection_is_refused(void **state)
{
    static const struct {
        size_t indices[4], first_options[4], count;
    } cases[] = {{.count = 0},
                 {.indices = {3}, .count = 1},
                 {.indices = {1, 1}, .count = 2},
                 {.indices = {0, 1, 2, 0}, .count = 4},
                 {.indices = {0}, .first_options = {3}, .count = 1},
                 {.indices = {1}, .first_options = {1}, .count = 1},
                 {.indices = {2}, .first_options = {1}, .count = 1}};
    eligo_questions *all = parse_questions(QUESTIONS), *some;
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(eligo_questions_select(&some, all, cases[i].indices,
                                                cases[i].first_options, cases[i].count, NULL),
                         ELIGO_ERR_ARGUMENT);
        assert_null(some);
    }
    eligo_questions_free(all);
}

static bool have_same_digest(const eligo_request *a, const eligo_request *b)
{
    unsigned char digests[2][ELIGO_DIGEST_BYTES];
    assert_int_equal(eligo_request_digest(a, digests[0], NULL), ELIGO_OK);
    assert_int_equal(eligo_request_digest(b, digests[1], NULL), ELIGO_OK);
    return memcmp(digests[0], digests[1], ELIGO_DIGEST_BYTES) == 0;
}

/* The request is sent through JSON and back, and both must get the same reply. Frees it. */
static void assert_same_as_json(eligo_model *model, eligo_request *request, const char *state)
{
    eligo_result *result;
    char *json, *reply;
    assert_text(eligo_request_state(request, &json, NULL), &json, state);
    assert_int_equal(eligo_request_json(request, &json, NULL), ELIGO_OK);
    assert_int_equal(eligo_ask(model, json, strlen(json), &reply, NULL), ELIGO_OK);
    assert_int_equal(eligo_run(model, &request, 1, &result), ELIGO_OK);
    eligo_request *parsed = parse_for(NULL, json);
    assert_true(have_same_digest(request, parsed));
    eligo_request_free(parsed);
    eligo_request_free(request);
    assert_string_equal(eligo_result_json(result), reply);
    eligo_result_free(result);
    eligo_string_free(reply);
    eligo_string_free(json);
}

static void a_request_without_json_is_answered_the_same(void **state)
{
    static const char *const names[] = {"subject", "body"}, *const values[] = {"\"Hi\"", ""};
    eligo_model *model = open_model(TINY_GGUF, "2");
    eligo_questions *q = parse_questions(QUESTIONS);
    eligo_request *requests[4];
    (void)state;
    assert_int_equal(eligo_request_from_text(&requests[0], q, "a\0b", 3, NULL, 0, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_from_text(&requests[1], q, NULL, 0, NULL, 0, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_from_record(&requests[2], q, names, values, 2, NULL, 0, NULL),
                     ELIGO_OK);
    requests[3] = parse_for(q, "{\"state\":[1.0],\"questions\":\"not read\"}");
    eligo_questions_free(q);
    assert_same_as_json(model, requests[0], "\"a\\u0000b\"");
    assert_same_as_json(model, requests[1], "null");
    assert_same_as_json(model, requests[2], "{\"subject\":\"\\\"Hi\\\"\",\"body\":\"\"}");
    assert_same_as_json(model, requests[3], "[1.0]");
    eligo_model_close(model);
}

static void a_state_that_is_not_utf8_is_refused(void **state)
{
    static const char *const names[] = {"a"}, *const values[] = {"caf\xE9"};
    eligo_questions *q = parse_questions(QUESTIONS);
    eligo_request *request;
    eligo_error *error;
    (void)state;
    assert_int_equal(eligo_request_from_text(&request, q, *values, 4, NULL, 0, &error),
                     ELIGO_ERR_REQUEST);
    assert_string_equal(eligo_error_message(error), "state: byte 3 is not UTF-8");
    eligo_error_free(error);
    assert_int_equal(eligo_request_from_record(&request, q, names, values, 1, NULL, 0, NULL),
                     ELIGO_ERR_REQUEST);
    assert_null(request);
    assert_int_equal(eligo_request_from_text(&request, NULL, "a", 1, NULL, 0, NULL),
                     ELIGO_ERR_ARGUMENT);
    eligo_questions_free(q);
}

static void media_are_listed_and_change_the_digest(void **state)
{
    eligo_request *photo = parse_for(NULL, PHOTO_REQUEST), *made[4];
    const eligo_questions *q = eligo_request_question_set(photo);
    eligo_medium *dot = eligo_request_medium(photo, 0), *media[2];
    size_t size;
    (void)state;
    assert_memory_equal(eligo_medium_bytes(dot, &size), "\x89PNG", 4);
    assert_int_equal(size, 69);
    assert_int_equal(eligo_medium_from_frames(&media[0], &dot, 1, 0, NULL), ELIGO_OK);
    media[1] = dot;
    assert_int_equal(eligo_request_from_text(&made[0], q, NULL, 0, &dot, 1, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_from_text(&made[1], q, NULL, 0, media, 1, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_from_text(&made[2], q, "", 0, &dot, 1, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_from_text(&made[3], q, NULL, 0, media, 2, NULL), ELIGO_OK);

    assert_int_equal(eligo_request_medium_count(made[3]), 2);
    assert_false(eligo_medium_is_video(eligo_request_medium(made[3], 0)));
    assert_true(eligo_medium_is_video(eligo_request_medium(made[3], 1)));
    assert_null(eligo_request_medium(made[3], 2));
    assert_int_equal(eligo_medium_frame_count(media[0]), 1);
    assert_ptr_equal(eligo_medium_frame(media[0], 0), dot);
    assert_null(eligo_medium_bytes(media[0], NULL));
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(have_same_digest(made[i], photo), i == 0);
        eligo_request_free(made[i]);
    }
    eligo_medium_free(media[0]);
    eligo_request_free(photo);
}

static void a_result_keeps_its_questions(void **state)
{
    static const double p[] = {0.25, 0.5, 0.25, 0.125, 0.875};
    eligo_request *request = parse_for(NULL, SAMPLE_REQUEST);
    eligo_options *options = eligo_options_new(NULL);
    char *json;
    (void)state;
    eligo_options_set(options, "name", "m", NULL);
    eligo_result *result = eligo_result_new(request, p, 7, options);
    eligo_options_free(options);
    eligo_request_free(request);
    assert_string_equal(eligo_result_model(result), "m");
    assert_string_equal(eligo_questions_id(eligo_result_question_set(result), 1, NULL), "urgent");
    assert_float_equal(eligo_result_confidence(result, 0), 0.25, 1e-6);
    assert_text(eligo_result_answer_json(result, 1, &json, NULL), &json,
                "{\"type\":\"noul\",\"noul\":0.875}");
    assert_int_equal(eligo_result_answer_json(result, 2, &json, NULL), ELIGO_ERR_ARGUMENT);
    const char *reply = eligo_result_json(result);
    assert_ptr_equal(eligo_result_json(result), reply);
    eligo_result_free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accessors_give_ids_types_and_options),
        cmocka_unit_test(a_bad_question_is_named),
        cmocka_unit_test(a_selection_reorders_and_outlives_its_source),
        cmocka_unit_test(a_bad_selection_is_refused),
        cmocka_unit_test(a_request_without_json_is_answered_the_same),
        cmocka_unit_test(a_state_that_is_not_utf8_is_refused),
        cmocka_unit_test(media_are_listed_and_change_the_digest),
        cmocka_unit_test(a_result_keeps_its_questions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
