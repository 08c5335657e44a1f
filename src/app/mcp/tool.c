#include "app/mcp/tool.h"
#include "kit/common/errors.h"

enum { MAX_PATHS = 64 };

void mcp_put_tools(el_buffer *out, const char *folder)
{
    el_put(out,
           "{\"tools\":[{\"name\":\"" MCP_TOOL "\",\"description\":\"Asks a decision model typed "
           "questions about a state. It writes no text, and gives a probability for every allowed "
           "answer. Use it to classify, rate or check something.\","
           "\"annotations\":{\"readOnlyHint\":true},"
           "\"inputSchema\":{\"type\":\"object\",\"required\":[\"questions\"],\"properties\":{"
           "\"state\":{\"description\":\"What the questions are about: text, or any JSON.\"},"
           "\"questions\":{\"type\":\"object\",\"description\":\"By ids of your choice.\","
           "\"additionalProperties\":{\"type\":\"object\",\"required\":[\"type\"],\"properties\":{"
           "\"type\":{\"enum\":[\"noul\",\"choice\",\"score\"],\"description\":\"noul gives the "
           "probability of yes, choice picks an option, and score rates on a scale.\"},"
           "\"instructions\":{\"type\":\"string\",\"description\":\"The question.\"},"
           "\"criteria\":{\"description\":\"For a choice, an object from each option to its "
           "description or null. For a score, an array of 2 to 10 levels, lowest first.\"}}}},"
           "\"images\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},"
           "\"description\":\"Photos as data URLs.\"}");
    if (folder) {
        el_put(out, ",\"paths\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},");
        el_buffer text = {0};
        el_putf(&text, "Photos and videos, by their paths from the folder %s.", folder);
        el_put(out, "\"description\":");
        el_put_json_string(out, el_buffer_str(&text));
        el_buffer_free(&text);
        el_put(out, "}");
    }
    el_put(out, "}}}]}");
}

static bool stays_inside(el_str path)
{
    if (strcspn(path.data, ":\\") < path.size || el_str_starts(path, "/"))
        return false;
    while (path.size)
        if (el_str_is(el_str_next(&path, '/'), ".."))
            return false;
    return true;
}

static bool open_media(eligo_medium **media, size_t *count, const char *folder,
                       const el_json *paths, el_error *err)
{
    if (el_json_truthy(paths) && !folder)
        return el_fail(err, ELIGO_ERR_REQUEST, "paths need `eligo mcp --media-folder FOLDER`");
    if (el_json_truthy(paths) && (paths->type != EL_JSON_ARRAY || paths->count > MAX_PATHS))
        return el_fail(err, ELIGO_ERR_REQUEST, "paths is a list of up to %d", MAX_PATHS);
    bool ok = true;
    while (ok && *count < el_json_size(paths, EL_JSON_ARRAY)) {
        const el_str given = el_json_str(&paths->items[*count]);
        eligo_error *error = NULL;
        el_buffer path = {0};
        el_putf(&path, "%s/%s", folder, given.data);
        ok = (stays_inside(given) ||
              el_fail(err, ELIGO_ERR_REQUEST, "%.*s: a path must count from %s, and stay inside it",
                      EL_SHOW(given), folder)) &&
             el_buffer_ok(&path, err) &&
             el_check(eligo_medium_from_file(&media[*count], path.data, &error), &error, err);
        el_buffer_free(&path);
        if (ok)
            *count += 1;
    }
    return ok;
}

void mcp_put_decision(el_buffer *out, cli_session *session, const char *folder,
                      const el_json *arguments)
{
    eligo_medium *media[MAX_PATHS];
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    eligo_error *error = NULL;
    el_buffer json = {0};
    el_error err;
    size_t count = 0;
    if (arguments)
        el_put_json(&json, arguments, EL_JSON_AS_READ);
    else
        el_put(&json, "{}");
    const bool ok = el_buffer_ok(&json, &err) &&
                    open_media(media, &count, folder, el_json_get(arguments, "paths"), &err) &&
                    el_check(eligo_request_parse_with(&request, json.data, json.size, media, NULL,
                                                      count, &error),
                             &error, &err) &&
                    (session->decider || cli_session_open(session, &err)) &&
                    cli_session_answer(session, request, &result, &err) &&
                    (eligo_result_json(result) || el_fail_memory(&err));
    el_put(out, "{\"content\":[{\"type\":\"text\"");
    el_put_member_text(out, "text", ok ? eligo_result_json(result) : err.message);
    if (ok)
        el_putf(out, "}],\"structuredContent\":%s}", eligo_result_json(result));
    else
        el_put(out, "}],\"isError\":true}");
    eligo_result_free(result);
    eligo_request_free(request);
    while (count)
        eligo_medium_free(media[--count]);
    el_buffer_free(&json);
}
