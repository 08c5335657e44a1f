/* released_client MODEL PHOTO CONFIG: a program written for release 0.1.0. It calls every function
 * of both headers, and prints what must be the same in every later release. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "eligo_kit.h"

#define MUST(condition) must(condition, #condition, __LINE__)
#define OK(call) MUST((call) == ELIGO_OK)
#define TEXT(string) string, strlen(string)

#define URGENT "\"urgent\":{\"type\":\"noul\",\"instructions\":\"Is it urgent?\"}"
#define TEAM "\"team\":{\"type\":\"choice\",\"criteria\":{\"billing\":\"money\",\"sales\":null}}"
#define MOOD "\"mood\":{\"type\":\"score\",\"criteria\":[\"calm\",\"cross\",\"angry\"]}"
#define REQUEST "{\"state\":\"Charged twice\",\"questions\":{" URGENT "," TEAM "," MOOD "}}"
#define BAD_REQUEST "{\"state\":\"x\",\"questions\":{\"q\":{\"type\":\"choice\",\"criteria\":7}}}"

static eligo_error *error;

static void must(int condition, const char *source, int line)
{
    if (condition)
        return;
    fprintf(stderr, "line %d: %s: %s\n", line, source, error ? eligo_error_message(error) : "");
    exit(1);
}

/* Each line of the output is a name, a tab and a JSON value. */
static void show_json(const char *name, const char *json)
{
    printf("%s\t%s\n", name, json ? json : "null");
}

static void show_and_free(const char *name, char *json)
{
    show_json(name, json);
    eligo_string_free(json);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* The message is left out, since its wording may change. */
static void show_error(const char *name, const eligo_error *found)
{
    MUST(found && *eligo_error_message(found));
    printf("%s\t{\"status\":%d,\"field\":\"%s\",\"question\":\"%s\",\"limit\":%llu}\n", name,
           eligo_error_status(found), or_empty(eligo_error_field(found)),
           or_empty(eligo_error_question(found)), (unsigned long long)eligo_error_limit(found));
}

static void show_failure(const char *name, eligo_status status)
{
    MUST(status != ELIGO_OK && error && eligo_error_status(error) == status);
    show_error(name, error);
    eligo_error_free(error);
    error = NULL;
}

/* Frees the result. */
static void show_result(const char *name, eligo_result *result)
{
    if (eligo_result_error(result)) {
        MUST(!eligo_result_json(result) && !eligo_result_question_count(result));
        show_error(name, eligo_result_error(result));
        eligo_result_free(result);
        return;
    }
    printf("%s\t{\"reply\":%s,\"fallback\":\"%s\",\"tokens\":%g,\"pictures\":%g", name,
           eligo_result_json(result), or_empty(eligo_result_fallback(result)),
           eligo_result_measure(result, ELIGO_INPUT_TOKENS),
           eligo_result_measure(result, ELIGO_PICTURES));
    for (size_t question = 0; question < eligo_result_question_count(result); question++) {
        size_t count;
        const double *probabilities = eligo_result_probabilities(result, question, &count);
        printf(",\"%zu\":[\"%s\"", question, or_empty(eligo_result_stage(result, question)));
        for (size_t i = 0; i < count; i++)
            printf(",%.9f", probabilities[i]);
        printf("]");
    }
    printf("}\n");
    eligo_result_free(result);
}

static void run_and_show(const char *name, eligo_model *model, eligo_request *request)
{
    eligo_result *result;
    const eligo_status status = eligo_run(model, &request, 1, &result);
    MUST((status == ELIGO_OK) == !eligo_result_error(result));
    show_result(name, result);
}

static eligo_request *new_request(void)
{
    eligo_request *request;
    OK(eligo_request_parse(&request, TEXT(REQUEST), &error));
    return request;
}

static eligo_options *new_options(const char *config)
{
    eligo_options *first = eligo_options_new(NULL);
    OK(eligo_options_set(first, "precision", "f32", &error));
    OK(eligo_options_set(first, "threads", "1", &error));
    OK(eligo_options_set(first, "config", config, &error));
    show_failure("unknown option", eligo_options_set(first, "colour", "red", &error));
    eligo_options *copy = eligo_options_new(first);
    eligo_options_free(first);
    MUST(!strcmp(eligo_options_get(copy, "precision"), "f32") && !eligo_options_get(copy, "isa"));
    return copy;
}

static void models(eligo_runtime *runtime, const char *path, const eligo_options *options)
{
    eligo_model *model;
    char *json;
    show_failure("missing model", eligo_model_open(&model, "absent.gguf", options, &error));
    OK(eligo_describe(&json, path, options, &error));
    MUST(strstr(json, "\"family\":\"d3\"") != NULL);
    eligo_string_free(json);
    OK(eligo_model_open(&model, path, options, &error));
    MUST(strstr(eligo_model_info(model), "\"identity\"") && eligo_model_runtime(model) != runtime);
    OK(eligo_ask(model, TEXT(REQUEST), &json, &error));
    show_and_free("ask", json);
    show_failure("bad request", eligo_ask(model, TEXT(BAD_REQUEST), &json, &error));
    eligo_model_close(model);
    MUST(strstr(eligo_runtime_info(runtime), "\"threads\":1") != NULL);
    MUST(eligo_runtime_measure_peak(runtime) >= 0);
}

static void requests(eligo_model *model)
{
    static const char *const names[] = {"answered", "too long", "late", "cancelled"};
    eligo_request *all[] = {new_request(), new_request(), new_request(), new_request()};
    eligo_result *results[4];
    eligo_request_set_max_tokens(all[1], 20);
    eligo_request_set_deadline(all[2], 1e-9);
    eligo_request_cancel(all[3]);
    MUST(eligo_run(model, all, 4, results) == ELIGO_ERR_TOO_LONG);
    for (size_t i = 0; i < 4; i++) {
        eligo_request_free(all[i]); /* results outlive their requests */
        show_result(names[i], results[i]);
    }
    MUST(eligo_runtime_count(eligo_model_runtime(model), ELIGO_PASSES) > 0);
}

static void derived_requests(eligo_model *model)
{
    eligo_request *request = new_request(), *derived, *refused;
    char *json;
    OK(eligo_request_questions(request, &json, &error));
    show_and_free("questions", json);
    show_failure("bad questions", eligo_request_derive(&refused, request, TEXT("[]"), &error));
    OK(eligo_request_derive(&derived, request, TEXT("{" MOOD "}"), &error));
    OK(eligo_request_json(derived, &json, &error));
    show_and_free("derived request", json);
    run_and_show("derived", model, derived);
    OK(eligo_request_status(derived));
    eligo_request_cancel(request);
    MUST(eligo_request_status(derived) == ELIGO_ERR_CANCELLED);
    eligo_request_free(derived);
    eligo_request_free(request);
}

static void own_results(const eligo_options *from)
{
    static const double probabilities[] = {0.25, 0.75, 0.875, 0.125, 0.5, 0.25, 0.25};
    eligo_request *request = new_request();
    eligo_options *options = eligo_options_new(from);
    OK(eligo_options_set(options, "name", "own", &error));
    eligo_result *result = eligo_result_new(request, probabilities, 12, options);
    eligo_options_free(options);
    eligo_request_free(request);
    eligo_result_set_measure(result, ELIGO_PICTURES, 3);
    eligo_result_set_stage(result, 1, "second");
    eligo_result_set_fallback(result, "first: it was down");
    show_result("own result", result);
    show_result("own failure", eligo_result_new_failure(ELIGO_ERR_NETWORK, "it was down"));
}

static void media(eligo_model *model, const char *photo)
{
    static unsigned char pixels[64 * 64 * 3], file[1 << 20];
    eligo_medium *all[4], *refused;
    eligo_request *request;
    FILE *stream = fopen(photo, "rb");
    MUST(stream != NULL);
    const size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (unsigned char)(i * 7);
    OK(eligo_medium_from_file(&all[0], photo, &error));
    OK(eligo_medium_from_bytes(&all[1], file, size, &error));
    OK(eligo_medium_from_rgb(&all[2], pixels, 64, 64, 0, &error));
    OK(eligo_medium_from_frames(&all[3], (eligo_medium *[]){all[2], all[2]}, 2, 0, &error));
    show_failure("bad medium", eligo_medium_from_bytes(&refused, TEXT("no photo at all"), &error));
    OK(eligo_request_parse_with(&request, TEXT("{\"questions\":{" URGENT "}}"), all, NULL, 4,
                                &error));
    for (size_t i = 0; i < 4; i++)
        eligo_medium_free(all[i]);
    eligo_request_set_max_pixels(request, 65536);
    run_and_show("media", model, request);
    eligo_request_free(request);
}

static int count_progress(void *calls, const char *model, uint64_t done, uint64_t total)
{
    MUST(*model && done <= total);
    ++*(int *)calls;
    return 0;
}

static void print_notice(void *stream, const char *message)
{
    fprintf(stream, "%s\n", message);
}

/* HF_ENDPOINT names a hub that has maker/tiny. */
static void downloads(eligo_hub *hub)
{
    char *text;
    int calls = 0;
    uint64_t bytes;
    eligo_hub_on_progress(hub, count_progress, &calls);
    eligo_hub_on_notice(hub, print_notice, stderr);
    show_failure("not downloaded",
                 eligo_hub_locate(hub, &text, "maker/tiny", ELIGO_FETCH_NEVER, &error));
    OK(eligo_hub_locate(hub, &text, "maker/tiny", ELIGO_FETCH_MISSING, &error));
    MUST(calls > 0 && strstr(text, "models--maker--tiny"));
    eligo_string_free(text);
    eligo_hub_on_progress(hub, NULL, NULL);
    OK(eligo_hub_list(hub, &text, &error));
    MUST(strstr(text, "\"maker/tiny\"") != NULL);
    eligo_string_free(text);
    OK(eligo_hub_remove(hub, "maker/tiny", &bytes, &error));
    printf("removed\t%llu\n", (unsigned long long)bytes);
}

static void one_model_as_decider(const char *path, const eligo_options *options)
{
    eligo_decider *decider;
    char *json;
    show_failure("missing decider", eligo_decider_open(&decider, NULL, "./absent", NULL, &error));
    OK(eligo_decider_open(&decider, NULL, path, options, &error));
    MUST(eligo_model_runtime(eligo_decider_model(decider)) == eligo_decider_runtime(decider));
    OK(eligo_decider_ask(decider, TEXT(REQUEST), &json, &error));
    show_and_free("decider", json);
    show_failure("decider's bad request",
                 eligo_decider_ask(decider, TEXT(BAD_REQUEST), &json, &error));
    eligo_decider_close(decider);
}

static void configured_decider(const char *name, eligo_runtime *runtime, const eligo_hub *hub,
                               const eligo_options *options)
{
    eligo_decider *decider;
    eligo_request *request = new_request();
    eligo_result *result;
    char *json;
    OK(eligo_decider_describe(&json, hub, name, options, ELIGO_FETCH_NEVER, &error));
    MUST(strstr(json, "\"kind\"") != NULL);
    eligo_string_free(json);
    OK(eligo_decider_open_on(&decider, runtime, hub, name, options, &error));
    MUST(strstr(eligo_decider_info(decider), "\"identity\"") && !eligo_decider_model(decider));
    OK(eligo_decider_run(decider, &request, 1, &result));
    eligo_decider_close(decider);
    eligo_request_free(request);
    show_result(name, result);
}

int main(int argc, char **argv)
{
    eligo_runtime *runtime;
    eligo_model *model;
    eligo_hub *hub;
    char *json;
    MUST(argc == 4 && *eligo_version());
    const char *path = argv[1], *photo = argv[2], *config = argv[3];
    eligo_options *options = new_options(config);
    OK(eligo_runtime_open(&runtime, options, &error));
    models(runtime, path, options);
    OK(eligo_model_open_on(&model, runtime, path, options, &error));
    requests(model);
    derived_requests(model);
    own_results(options);
    media(model, photo);
    eligo_model_close(model);

    OK(eligo_hub_open(&hub, &error));
    downloads(hub);
    one_model_as_decider(path, options);
    configured_decider("cascade", runtime, hub, options);
    configured_decider("averaged", runtime, hub, options);
    OK(eligo_read_document(&json, config, &error));
    show_and_free("document", json);
    show_failure("missing document", eligo_read_document(&json, "absent.yaml", &error));
    eligo_hub_close(hub);
    eligo_runtime_close(runtime);
    eligo_options_free(options);
    return 0;
}
