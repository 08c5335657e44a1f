#include "app/mcp/tool.h"

#include "base/file.h"
#include "kit/common/decision.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"

enum { MAX_PATHS = 64 };

void mcp_put_tools(el_buffer *out, const char *folder)
{
    el_put(out,
           "\"tools\":[{\"name\":\"" MCP_TOOL "\",\"description\":\"Asks a decision model typed "
           "questions about a state. It writes no text, and gives a probability for every allowed "
           "answer. Use it to classify, rate or check something. A reply may also say which "
           "'stages' of a cascade answered, that one failed ('fallback'), whether to act or have a "
           "person review ('action'), a 'caveat', and 'notices' of what was ignored.\","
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
    el_put(out, "}}}]");
}

/* Resolving such a path would already look outside the folder: through "..", or on Windows at
 * another machine. */
static bool leads_away(el_str path, const char *folder)
{
    if (strlen(path.data) < path.size ||
        (strspn(path.data, "/\\") > 1 && !el_path_is_inside(path.data, folder)))
        return true;
    for (const char *part = path.data; *part; part += strspn(part, "/\\")) {
        const size_t size = strcspn(part, "/\\");
        if (el_str_is((el_str){part, size}, ".."))
            return true;
        part += size;
    }
    return false;
}

/* A missing file gets the same message as one outside, so that a call learns nothing of those. */
static bool open_medium(eligo_medium **medium, el_str given, const char *folder, el_error *err)
{
    el_arena arena = {0};
    eligo_error *error = NULL;
    const char *within = el_arena_format(&arena, "%s/.", folder);
    const char *path = within ? el_path_beside(within, given.data, &arena) : NULL;
    const char *real = path && !leads_away(given, folder) ? el_path_real(path, &arena) : NULL;
    const bool ok =
        (path || el_fail_memory(err)) &&
        ((real && el_path_is_inside(real, folder)) ||
         el_fail(err, ELIGO_ERR_REQUEST,
                 "%.*s: there is no such file in %s; a path and its links must stay inside it",
                 EL_SHOW(given), folder)) &&
        (el_path_is_regular(real) ||
         el_fail(err, ELIGO_ERR_REQUEST, "%.*s is no regular file", EL_SHOW(given))) &&
        el_check(eligo_medium_from_file(medium, real, &error), &error, err);
    el_arena_free(&arena);
    return ok;
}

static bool open_media(eligo_medium **media, size_t *count, const char *folder,
                       const el_json *paths, el_error *err)
{
    if (el_json_truthy(paths) && !folder)
        return el_fail(err, ELIGO_ERR_REQUEST, "paths need `eligo mcp --media-folder FOLDER`");
    if (el_json_truthy(paths) && (paths->type != EL_JSON_ARRAY || paths->count > MAX_PATHS))
        return el_fail(err, ELIGO_ERR_REQUEST, "paths is a list of up to %d", MAX_PATHS);
    for (; *count < el_json_size(paths, EL_JSON_ARRAY); *count += 1)
        if (!open_medium(&media[*count], el_json_str(&paths->items[*count]), folder, err))
            return false;
    return true;
}

static bool decide(el_buffer *reply, mcp_tool *tool, eligo_request *request, el_error *err)
{
    cli_session *session = &tool->session;
    eligo_result *result = NULL;
    el_buffer notices = {0};
    const bool ok = (session->decider || cli_session_open_serial(session, tool->args, err)) &&
                    cli_session_answer(session, request, &result, err);
    if (ok) {
        el_put(reply, "{");
        el_put_decision(reply, session->decider, result);
        el_put_request_notices(&notices, request);
        el_put_guess_notice(&notices, session->decider);
        el_put_notices_member(reply, el_buffer_str(&notices));
        el_put(reply, "}");
    }
    el_buffer_free(&notices);
    eligo_result_free(result);
    return ok && el_buffer_ok(reply, err);
}

void mcp_put_decision(el_buffer *out, mcp_tool *tool, const el_json *arguments)
{
    eligo_medium *media[MAX_PATHS];
    eligo_request *request = NULL;
    eligo_error *error = NULL;
    el_buffer json = {0}, reply = {0};
    el_error err;
    size_t count = 0;
    if (arguments)
        el_put_json(&json, arguments, EL_JSON_AS_READ);
    else
        el_put(&json, "{}");
    const bool ok =
        el_buffer_ok(&json, &err) &&
        open_media(media, &count, tool->folder, el_json_get(arguments, "paths"), &err) &&
        el_check(
            eligo_request_parse_with(&request, json.data, json.size, media, NULL, count, &error),
            &error, &err) &&
        decide(&reply, tool, request, &err);
    el_put(out, "\"content\":[{\"type\":\"text\"");
    el_put_member_text(out, "text", ok ? reply.data : err.message);
    if (ok)
        el_putf(out, "}],\"structuredContent\":%s", reply.data);
    else
        el_put(out, "}],\"isError\":true");
    el_buffer_free(&reply);
    eligo_request_free(request);
    while (count)
        eligo_medium_free(media[--count]);
    el_buffer_free(&json);
}
