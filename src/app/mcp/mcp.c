/* eligo mcp: a Model Context Protocol server on standard input and output, with one JSON-RPC
 * message per line. */
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/mcp/outline.h"
#include "app/mcp/tool.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "base/lines.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022
};

/* These revisions agree on a version in `initialize`. */
#define LATEST_HANDSHAKE "2025-11-25"
#define HANDSHAKES "2024-11-05, 2025-03-26, 2025-06-18, " LATEST_HANDSHAKE
/* This one has no handshake: each request names it in its _meta. */
#define STATELESS "2026-07-28"
#define META "io.modelcontextprotocol/"
/* The tool stays the same while the process lives, but it names the user's folder. */
#define CACHE_HINTS ",\"ttlMs\":3600000,\"cacheScope\":\"private\""

static const cli_flag flags[] = {
    {"media-folder", CLI_ONE_VALUE, "FOLDER", "lets calls name the photos and videos in it"},
    {NULL}};

typedef struct {
    mcp_tool tool;
    el_buffer out;
} server;

static void begin_reply(el_buffer *out, const el_json *id)
{
    el_put(out, "{\"jsonrpc\":\"2.0\"");
    el_put_member_json(out, el_str_of("id"), id ? id : &(el_json){.type = EL_JSON_NULL});
}

static void put_error(el_buffer *out, const el_json *id, int code, const char *message)
{
    begin_reply(out, id);
    el_putf(out, ",\"error\":{\"code\":%d", code);
    el_put_member_text(out, "message", message);
    el_put(out, "}}");
}

static void put_version_error(el_buffer *out, const el_json *id, el_str requested)
{
    begin_reply(out, id);
    el_putf(out,
            ",\"error\":{\"code\":%d,\"message\":\"that protocol version is not supported\","
            "\"data\":{\"supported\":[\"" STATELESS "\"]",
            UNSUPPORTED_VERSION);
    el_put_member_str(out, "requested", requested);
    el_put(out, "}}}");
}

static void put_server_info(el_buffer *out, const char *key)
{
    el_put_json_key(out, el_str_of(key));
    el_putf(out, "{\"name\":\"eligo\",\"version\":\"%s\"}", eligo_version());
}

typedef enum { INITIALIZE, PING, DISCOVER, LIST, CALL } method;
#define METHODS "initialize, ping, server/discover, tools/list, tools/call"

static void put_result(server *s, method asked, const el_json *params, bool stateless)
{
    const el_str version = el_json_str(el_json_get(params, "protocolVersion"));
    el_buffer *out = &s->out;
    el_put(out, ",\"result\":{");
    if (asked == INITIALIZE) {
        el_put_member_text(out, "protocolVersion",
                           el_is_listed(NULL, HANDSHAKES, version) ? version.data
                                                                   : LATEST_HANDSHAKE);
        el_put(out, ",\"capabilities\":{\"tools\":{}}");
        put_server_info(out, "serverInfo");
    } else if (asked == DISCOVER) {
        el_put(out, "\"supportedVersions\":[\"" STATELESS "\"],\"capabilities\":{\"tools\":{}}");
    } else if (asked == LIST) {
        mcp_put_tools(out, s->tool.folder);
    } else if (asked == CALL) {
        mcp_put_decision(out, &s->tool, el_json_get(params, "arguments"));
    }
    if (stateless) {
        el_put_member_text(out, "resultType", "complete");
        el_put(out, asked == DISCOVER || asked == LIST ? CACHE_HINTS : "");
        el_put(out, ",\"_meta\":{");
        put_server_info(out, META "serverInfo");
        el_put(out, "}");
    }
    el_put(out, "}}");
}

/* Notifications, and replies from the client, get no reply. */
static bool wants_reply(const el_json *message)
{
    return el_json_get(message, "method")
               ? el_json_get(message, "id") != NULL
               : !el_json_get(message, "result") && !el_json_get(message, "error");
}

static void answer(server *s, const el_json *message)
{
    const el_json *id = el_json_get(message, "id"), *params = el_json_get(message, "params");
    const el_str name = el_json_str(el_json_get(message, "method"));
    const el_str version =
        el_json_str(el_json_get(el_json_get(params, "_meta"), META "protocolVersion"));
    const bool stateless = el_str_is(version, STATELESS);
    size_t asked;
    if (!name.size) {
        put_error(&s->out, id, INVALID_REQUEST, "a request needs a method");
    } else if (version.size && !stateless && !el_is_listed(NULL, HANDSHAKES, version)) {
        put_version_error(&s->out, id, version);
    } else if (!el_is_listed(&asked, METHODS, name)) {
        put_error(&s->out, id, METHOD_NOT_FOUND, "there is no such method");
    } else if (asked == CALL && !el_str_is(el_json_str(el_json_get(params, "name")), MCP_TOOL)) {
        put_error(&s->out, id, INVALID_PARAMS, "the one tool is " MCP_TOOL);
    } else {
        begin_reply(&s->out, id);
        put_result(s, (method)asked, params, stateless || asked == DISCOVER);
    }
}

/* `outline` has all of the message but its last piece. */
static void refuse_as_too_large(server *s, mcp_outline *outline, el_str last, const char *why)
{
    el_arena arena = {0};
    mcp_outline_add(outline, last);
    put_error(&s->out, mcp_outline_id(outline, &arena), INVALID_REQUEST, why);
    el_arena_free(&arena);
}

static void answer_line(server *s, const el_lines *lines)
{
    el_arena arena = {0};
    const el_json *root;
    el_error err;
    if (lines->damaged) {
        put_error(&s->out, NULL, PARSE_ERROR, "the line is not text");
    } else if (!el_json_check_values(el_buffer_str(&lines->line), &err)) {
        refuse_as_too_large(s, &(mcp_outline){0}, el_buffer_str(&lines->line), err.message);
    } else if (!el_json_parse(&root, &arena, el_buffer_str(&lines->line), ELIGO_ERR_REQUEST,
                              &err)) {
        put_error(&s->out, NULL, PARSE_ERROR, err.message);
    } else if (el_json_size(root, EL_JSON_ARRAY)) { /* a batch, which one MCP version allows */
        for (const el_json *message = root->items; message < root->items + root->count; message++) {
            if (wants_reply(message)) {
                el_put(&s->out, s->out.size ? "," : "[");
                answer(s, message);
            }
        }
        el_put(&s->out, s->out.size ? "]" : "");
    } else if (wants_reply(root)) {
        answer(s, root);
    }
    el_arena_free(&arena);
}

/* Reads a line, and writes its reply if it gets one. A line over the limit is dropped piece by
 * piece. */
static bool answer_next(server *s, el_lines *lines, bool *got, el_error *err)
{
    mcp_outline outline = {0};
    bool too_long = false;
    while (!el_lines_next(lines, got, err)) {
        if (err->status != ELIGO_ERR_TOO_LONG)
            return false;
        too_long = true;
        mcp_outline_add(&outline,
                        (el_str){lines->raw.data + lines->at, lines->raw.size - lines->at});
        lines->at = lines->raw.size;
    }
    const el_str line = *got ? el_buffer_str(&lines->line) : el_str_of("");
    if (too_long)
        refuse_as_too_large(s, &outline, line, "the message is over the limit of 64 MiB");
    else if (el_str_trim(line).size)
        answer_line(s, lines);
    return el_buffer_ok(&s->out, err);
}

static bool find_folder(mcp_tool *tool, el_error *err)
{
    const char *given = cli_value(tool->args, "media-folder");
    if (!given)
        return true;
    tool->folder = el_path_real(given, &tool->session.arena);
    return (tool->folder && el_path_stat(tool->folder, NULL) == EL_PATH_FOLDER) ||
           el_fail(err, ELIGO_ERR_ARGUMENT, "--media-folder: %s is no folder", given);
}

static bool run(const cli_args *args, el_error *err)
{
    server s = {.tool.args = args};
    el_lines lines = {0};
    bool got = true;
    bool ok = cli_session_begin(&s.tool.session, args, NULL, err) && find_folder(&s.tool, err) &&
              el_lines_open(&lines, "-", err);
    while (ok && got) {
        el_buffer_cut(&s.out, 0);
        ok = answer_next(&s, &lines, &got, err);
        if (ok && s.out.size)
            puts(s.out.data);
        ok = ok && cli_flush(err);
    }
    el_lines_close(&lines);
    el_buffer_free(&s.out);
    cli_session_end(&s.tool.session);
    return ok;
}

const cli_command cli_mcp = {
    .name = "mcp",
    .summary = "Serve decisions to an agent, by the Model Context Protocol",
    .usage = "[-m MODEL]",
    .details = "It speaks on standard input and output, and has one tool, \"" MCP_TOOL
               "\". The model is loaded at\n"
               "the first call; `eligo pull` it beforehand.\n",
    .flags = {flags, cli_model_flags, cli_option_flags},
    .run = run,
};
