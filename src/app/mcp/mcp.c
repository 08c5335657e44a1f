/* eligo mcp: a Model Context Protocol server on standard input and output, with one JSON-RPC
 * message per line. */
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/mcp/tool.h"
#include "app/terminal/output.h"
#include "base/file.h"
#include "base/lines.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602
};

#define LATEST "2025-11-25"
#define VERSIONS "2024-11-05, 2025-03-26, 2025-06-18, " LATEST

static const cli_flag flags[] = {
    {"media-folder", CLI_ONE_VALUE, "FOLDER", "lets calls name the photos and videos in it"},
    {NULL}};

typedef struct {
    cli_session session;
    const char *folder;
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

static void put_initialize_result(el_buffer *out, el_str version)
{
    el_putf(out,
            "{\"protocolVersion\":\"%s\",\"capabilities\":{\"tools\":{}},"
            "\"serverInfo\":{\"name\":\"eligo\",\"version\":\"%s\"}}",
            el_is_listed(NULL, VERSIONS, version) ? version.data : LATEST, eligo_version());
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
    enum { INITIALIZE, PING, LIST, CALL };
    const el_json *id = el_json_get(message, "id"), *params = el_json_get(message, "params");
    const el_str name = el_json_str(el_json_get(message, "method"));
    size_t method;
    if (!name.size) {
        put_error(&s->out, id, INVALID_REQUEST, "a request needs a method");
    } else if (!el_is_listed(&method, "initialize, ping, tools/list, tools/call", name)) {
        put_error(&s->out, id, METHOD_NOT_FOUND, "there is no such method");
    } else if (method == CALL && !el_str_is(el_json_str(el_json_get(params, "name")), MCP_TOOL)) {
        put_error(&s->out, id, INVALID_PARAMS, "the one tool is " MCP_TOOL);
    } else {
        begin_reply(&s->out, id);
        el_put(&s->out, method == PING ? ",\"result\":{}" : ",\"result\":");
        if (method == INITIALIZE)
            put_initialize_result(&s->out, el_json_str(el_json_get(params, "protocolVersion")));
        else if (method == LIST)
            mcp_put_tools(&s->out, s->folder);
        else if (method == CALL)
            mcp_put_decision(&s->out, &s->session, s->folder, el_json_get(params, "arguments"));
        el_put(&s->out, "}");
    }
}

static void answer_line(server *s, const el_lines *lines)
{
    el_arena arena = {0};
    const el_json *root;
    el_error err;
    if (lines->damaged) {
        put_error(&s->out, NULL, PARSE_ERROR, "the line is not text");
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

static bool run(const cli_args *args, el_error *err)
{
    server s = {.folder = cli_value(args, "media-folder")};
    el_lines lines = {0};
    bool got = true;
    bool ok = cli_session_begin(&s.session, args, NULL, err) &&
              (!s.folder || el_path_stat(s.folder, NULL) == EL_PATH_FOLDER ||
               el_fail(err, ELIGO_ERR_ARGUMENT, "--media-folder: %s is no folder", s.folder)) &&
              el_lines_open(&lines, "-", err);
    while (ok) {
        ok = el_lines_next(&lines, &got, err);
        if (!ok || !got)
            break;
        el_buffer_cut(&s.out, 0);
        if (el_str_trim(el_buffer_str(&lines.line)).size)
            answer_line(&s, &lines);
        ok = el_buffer_ok(&s.out, err);
        if (ok && s.out.size)
            puts(s.out.data);
        ok = ok && cli_flush(err);
    }
    el_lines_close(&lines);
    el_buffer_free(&s.out);
    cli_session_end(&s.session);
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
