/* Fails the first allocation, then the second, and so on. The linker routes them all through here.
 * Under AddressSanitizer this also shows that no failure leaks. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "eligo_kit.h"
#include "testing.h"

static size_t countdown; /* 0 for no failure */
static bool lasting, fired;

static bool fails(void)
{
    const bool now = (fired && lasting) || (countdown && --countdown == 0);
    fired |= now;
    errno = now ? ENOMEM : errno;
    return now;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define WRAP(name, failure, parameters, arguments)             \
    void *__real_##name parameters, *__wrap_##name parameters; \
    void *__wrap_##name parameters                             \
    {                                                          \
        return fails() ? (failure) : __real_##name arguments;  \
    }

WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, NULL, (void *old, size_t size), (old, size))
WRAP(mmap64, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
/* NOLINTEND(bugprone-reserved-identifier) */

typedef eligo_status attempt_fn(char **text, const char *path, eligo_error **error);

static eligo_status open_and_ask(char **reply, const char *path, eligo_error **error)
{
    eligo_decider *decider;
    eligo_status status = eligo_decider_open(&decider, NULL, path, NULL, error);
    *reply = NULL;
    if (status == ELIGO_OK)
        status = eligo_decider_ask(decider, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), reply, error);
    eligo_decider_close(decider);
    return status;
}

/* The second request finds the options' vectors in the cache. */
static eligo_status open_and_compare(char **reply, const char *path, eligo_error **error)
{
    static const char request[] =
        "{\"state\":\"Caf\u00e9\",\"questions\":{\"q\":{\"type\":\"choice\","
        "\"criteria\":{\"a\":null,\"b\":null}}}}";
    eligo_model *model;
    eligo_status status = eligo_model_open(&model, path, NULL, error);
    *reply = NULL;
    for (int i = 0; status == ELIGO_OK && i < 2; i++) {
        eligo_string_free(*reply);
        status = eligo_ask(model, request, strlen(request), reply, error);
    }
    eligo_model_close(model);
    return status;
}

static eligo_status open_and_look(char **reply, const char *path, eligo_error **error)
{
    static const char request[] =
        "{\"state\":[{\"content\":[\"<a>\",{\"type\":\"image_url\",\"image_url\":\"" DOT_PNG
        "\"}]}],"
        "\"assets\":{\"<a>\":[\"" DOT_PNG "\"]}," NOUL_MEMBER "}";
    eligo_options *options = eligo_options_new(NULL);
    eligo_model *model = NULL;
    eligo_status status =
        options ? eligo_options_set(options, "max-pixels", "1024", error) : ELIGO_ERR_MEMORY;
    *reply = NULL;
    if (status == ELIGO_OK)
        status = eligo_model_open(&model, path, options, error);
    if (status == ELIGO_OK)
        status = eligo_ask(model, request, strlen(request), reply, error);
    eligo_model_close(model);
    eligo_options_free(options);
    return status;
}

/* Each attempt gives the right text, or says that memory ran out. */
static void starve(attempt_fn *attempt, const char *path)
{
    char *wanted, *got;
    size_t refusals = 0;
    assert_int_equal(attempt(&wanted, path, NULL), ELIGO_OK);
    for (size_t turn = 0, met = 1; met; turn++) {
        eligo_error *error = NULL;
        countdown = 1 + turn / 2;
        lasting = turn % 2;
        const eligo_status status = attempt(&got, path, &error);
        met = fired;
        countdown = fired = false;
        if (status == ELIGO_OK)
            assert_string_equal(got, wanted);
        else if (status != ELIGO_ERR_MEMORY || got)
            fail_msg("allocation %zu: %s", 1 + turn / 2, eligo_error_message(error));
        refusals += status != ELIGO_OK;
        eligo_string_free(got);
        eligo_error_free(error);
    }
    assert_true(refusals > 10);
    eligo_string_free(wanted);
}

static void a_folder_without_memory(void **state)
{
    (void)state;
    starve(open_and_ask, TINY_FOLDER);
}

static void a_gguf_file_without_memory(void **state)
{
    (void)state;
    starve(open_and_ask, TINY_GGUF);
}

static void a_head_without_memory(void **state)
{
    (void)state;
    starve(open_and_ask, "models/clef.gguf");
}

static void media_without_memory(void **state)
{
    (void)state;
    starve(open_and_look, TINY_GGUF);
}

static void an_encoder_without_memory(void **state)
{
    (void)state;
    starve(open_and_compare, "models/tiny-bert");
}

static void resizing_in_steps_without_memory(void **state)
{
    (void)state;
    starve(open_and_look, "models/tiny-idefics3");
}

static void a_document_without_memory(void **state)
{
    FILE *file = fopen("starved.yaml", "w");
    (void)state;
    fputs("base: &b {type: noul, n: [1, 2.5, null]}\nother:\n  <<: *b\n  text: yes\n", file);
    fclose(file);
    starve(eligo_read_document, "starved.yaml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_folder_without_memory),
                                       cmocka_unit_test(a_gguf_file_without_memory),
                                       cmocka_unit_test(a_head_without_memory),
                                       cmocka_unit_test(media_without_memory),
                                       cmocka_unit_test(an_encoder_without_memory),
                                       cmocka_unit_test(resizing_in_steps_without_memory),
                                       cmocka_unit_test(a_document_without_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
