/* Raw pixels and lists of frames, through the public header. */
#include "testing.h"

enum { WIDTH = 40, HEIGHT = 30, ROW = 3 * WIDTH, PADDED_ROW = ROW + 8 };

static uint8_t sample(size_t seed, size_t y, size_t at)
{
    return (uint8_t)(seed * 50 + y * y + 3 * at);
}

static eligo_medium *frame(size_t seed)
{
    uint8_t pixels[HEIGHT][ROW];
    eligo_medium *medium;
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i / ROW][i % ROW] = sample(seed, i / ROW, i % ROW);
    assert_int_equal(eligo_medium_from_rgb(&medium, pixels, WIDTH, HEIGHT, 0, NULL), ELIGO_OK);
    return medium;
}

/* It frees the medium, which the request must outlive. */
static eligo_request *request_about(eligo_medium *medium)
{
    static const char json[] = "{" NOUL_MEMBER "}";
    eligo_request *request;
    assert_int_equal(eligo_request_parse_with(&request, json, strlen(json), &medium, NULL, 1, NULL),
                     ELIGO_OK);
    eligo_medium_free(medium);
    return request;
}

typedef struct {
    double yes, pictures, encoded;
} answer;

static answer answer_to(eligo_model *model, eligo_request *request)
{
    eligo_result *result;
    assert_int_equal(eligo_run(model, &request, 1, &result), ELIGO_OK);
    const answer a = {eligo_result_probabilities(result, 0, NULL)[1],
                      eligo_result_measure(result, ELIGO_PICTURES),
                      eligo_result_measure(result, ELIGO_ENCODED_PICTURES)};
    assert_true(eligo_result_measure(result, ELIGO_MEDIA_SECONDS) > 0);
    eligo_result_free(result);
    eligo_request_free(request);
    return a;
}

static void pixels_answer_as_their_file_does(void **state)
{
    eligo_model *model = open_model(TINY_GGUF, "2");
    eligo_medium *dot;
    eligo_request *file;
    (void)state;
    assert_int_equal(eligo_medium_from_rgb(&dot, "\xFF\0\0", 1, 1, 0, NULL), ELIGO_OK);
    assert_int_equal(eligo_request_parse(&file, PHOTO_REQUEST, strlen(PHOTO_REQUEST), NULL),
                     ELIGO_OK);
    assert_true(answer_to(model, request_about(dot)).yes == answer_to(model, file).yes);
    eligo_model_close(model);
}

static void rows_may_be_padded_and_go_upwards(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "2");
    uint8_t pixels[HEIGHT][PADDED_ROW];
    eligo_medium *upwards;
    (void)state;
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i / PADDED_ROW][i % PADDED_ROW] =
            sample(0, HEIGHT - 1 - i / PADDED_ROW, i % PADDED_ROW);
    assert_int_equal(
        eligo_medium_from_rgb(&upwards, pixels[HEIGHT - 1], WIDTH, HEIGHT, -PADDED_ROW, NULL),
        ELIGO_OK);
    const answer first = answer_to(model, request_about(frame(0)));
    const answer second = answer_to(model, request_about(upwards));
    assert_true(first.yes == second.yes && first.encoded == 1 && second.encoded == 0);
    eligo_model_close(model);
}

static eligo_medium *clip(size_t first, size_t count, double rate)
{
    eligo_medium *frames[100], *made;
    for (size_t i = 0; i < count; i++)
        frames[i] = frame(first + i);
    assert_int_equal(eligo_medium_from_frames(&made, frames, count, rate, NULL), ELIGO_OK);
    for (size_t i = 0; i < count; i++)
        eligo_medium_free(frames[i]);
    return made;
}

static void a_window_that_slides_encodes_only_its_new_pair(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "2");
    (void)state;
    assert_true(answer_to(model, request_about(clip(0, 8, 0))).encoded == 4);
    const answer next = answer_to(model, request_about(clip(2, 8, 0)));
    assert_true(next.pictures == 4 && next.encoded == 1);
    assert_true(answer_to(model, request_about(clip(2, 8, 2))).yes == next.yes);
    assert_true(answer_to(model, request_about(clip(2, 8, 30))).yes != next.yes);
    assert_true(answer_to(model, request_about(clip(0, 100, 0))).pictures == 16);
    eligo_model_close(model);
}

static eligo_status parse_parts(const char *json, const char *first, const char *second)
{
    eligo_medium *media[] = {frame(0), frame(1)};
    eligo_request *request;
    const eligo_status status = eligo_request_parse_with(&request, json, strlen(json), media,
                                                         (const char *[]){first, second}, 2, NULL);
    eligo_request_free(request);
    eligo_medium_free(media[0]);
    eligo_medium_free(media[1]);
    return status;
}

#define ASSETS(x, y)                                                                         \
    "{\"state\":\"<x> <y>\",\"assets\":{\"<x>\":{\"part\":\"" x "\"},\"<y>\":{\"part\":\"" y \
    "\"}}," NOUL_MEMBER "}"

static void each_named_medium_is_one_assets(void **state)
{
    (void)state;
    assert_int_equal(parse_parts(ASSETS("b", "a"), "a", "b"), ELIGO_OK);
    assert_int_equal(parse_parts(ASSETS("a", "a"), "a", NULL), ELIGO_ERR_REQUEST);
    assert_int_equal(parse_parts(ASSETS("a", "c"), "a", "b"), ELIGO_ERR_REQUEST);
    assert_int_equal(parse_parts("{" NOUL_MEMBER "}", "a", NULL), ELIGO_ERR_REQUEST);
}

/* The deadlines grow until one is met, so they fall in decoding, in the tower and in the pass. */
static void a_picture_that_is_stopped_is_not_kept(void **state)
{
    eligo_model *model = open_model(TINY_FOLDER, "2"), *fresh = open_model(TINY_FOLDER, "1");
    eligo_status status = ELIGO_ERR_DEADLINE;
    (void)state;
    for (int turn = 0; status == ELIGO_ERR_DEADLINE; turn++) {
        eligo_request *request = request_about(frame(0));
        eligo_result *result;
        eligo_request_set_deadline(request, 1e-5 * turn * turn);
        status = eligo_run(model, &request, 1, &result);
        eligo_result_free(result);
        eligo_request_free(request);
    }
    assert_int_equal(status, ELIGO_OK);
    assert_true(answer_to(model, request_about(frame(0))).yes ==
                answer_to(fresh, request_about(frame(0))).yes);
    eligo_model_close(model);
    eligo_model_close(fresh);
}

static void wrong_arguments_are_refused(void **state)
{
    eligo_medium *medium, *none = NULL;
    eligo_error *error;
    (void)state;
    assert_int_equal(eligo_medium_from_rgb(&medium, "rgb", 60000, 60000, 0, &error),
                     ELIGO_ERR_MEDIA);
    assert_true(!medium && eligo_error_limit(error) == 1 << 28);
    eligo_error_free(error);
    assert_int_equal(eligo_medium_from_rgb(&medium, "rgb", SIZE_MAX, SIZE_MAX, 0, NULL),
                     ELIGO_ERR_MEDIA);
    assert_int_equal(eligo_medium_from_rgb(&medium, "rgb", 1, 1, 2, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_medium_from_rgb(&medium, NULL, 1, 1, 0, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_medium_from_bytes(&medium, NULL, 0, NULL), ELIGO_ERR_MEDIA);
    assert_int_equal(eligo_medium_from_file(&medium, "missing.png", NULL), ELIGO_ERR_NOT_FOUND);
    assert_int_equal(eligo_medium_from_frames(&medium, &none, 1, 0, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_medium_from_frames(&medium, NULL, 0, -1, NULL), ELIGO_ERR_ARGUMENT);
    assert_int_equal(eligo_medium_from_frames(&medium, NULL, 0, 0, NULL), ELIGO_ERR_MEDIA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pixels_answer_as_their_file_does),
        cmocka_unit_test(rows_may_be_padded_and_go_upwards),
        cmocka_unit_test(a_window_that_slides_encodes_only_its_new_pair),
        cmocka_unit_test(each_named_medium_is_one_assets),
        cmocka_unit_test(a_picture_that_is_stopped_is_not_kept),
        cmocka_unit_test(wrong_arguments_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
