#include "app/commands/show_prompt.h"

#include <inttypes.h>
#include <string.h>

#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/errors.h"

const cli_flag cli_show_prompt_flags[] = {
    {"show-prompt", CLI_SWITCH, "", "print what the model reads, and not its answers"}, {NULL}};

static void put_as_json(void *out, const char *question, const char *text, size_t size,
                        const int32_t *tokens, size_t count)
{
    el_put_json_comma(out);
    el_put(out, "{");
    if (question)
        el_put_member_text(out, "question", question);
    el_put_json_key(out, el_str_of("text"));
    el_put_json_string(out, (el_str){text, size});
    el_put(out, ",\"tokens\":[");
    for (size_t i = 0; i < count; i++)
        el_putf(out, "%s%" PRId32, i ? "," : "", tokens[i] < 0 ? -1 : tokens[i]);
    el_put(out, "]}");
}

static void put_for_people(void *out, const char *question, const char *text, size_t size,
                           const int32_t *tokens, size_t count)
{
    (void)tokens;
    el_put(out, "---- ");
    cli_put_shown(out, el_str_of(question ? question : "all questions"), SIZE_MAX);
    el_putf(out, ", %zu tokens ----\n", count);
    for (size_t at = 0; at <= size;) {
        const char *end = memchr(text + at, '\n', size - at);
        const el_str line = {text + at, end ? (size_t)(end - text) - at : size - at};
        cli_put_shown(out, line, SIZE_MAX);
        el_put(out, "\n");
        at += line.size + 1;
    }
}

bool cli_show_prompts(const cli_session *session, const cli_args *args,
                      const eligo_request *request, el_error *err)
{
    const eligo_model *model = eligo_decider_model(session->decider);
    const bool json = cli_wants_json(args);
    eligo_error *error = NULL;
    el_buffer out = {0};
    if (!model)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "--show-prompt needs one model on this machine, and %s is none; name the "
                       "model itself with -m",
                       session->description.name);
    cli_say_ignored(args, "rules, confidence", "--show-prompt gives no answers");
    el_put(&out, json ? "{\"prompts\":[" : "");
    const bool ok = el_check(
        eligo_model_prompts(model, request, json ? put_as_json : put_for_people, &out, &error),
        &error, err);
    el_put(&out, json ? "]}\n" : "");
    if (!ok)
        el_buffer_free(&out);
    return ok && cli_print_text(stdout, &out, err);
}
