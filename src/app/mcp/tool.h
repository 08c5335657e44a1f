/* The one tool that agents get. */
#ifndef MCP_TOOL_H
#define MCP_TOOL_H

#include "app/commands/session.h"

#define MCP_TOOL "decide"

typedef struct {
    const cli_args *args;
    cli_session session;
    const char *folder; /* the real path of the media that a call may name, or NULL */
} mcp_tool;

/* The members of tools/list's result. `folder` may be NULL. */
void mcp_put_tools(el_buffer *out, const char *folder);

/* The members of tools/call's result. It opens the session's decider on first use. */
void mcp_put_decision(el_buffer *out, mcp_tool *tool, const el_json *arguments);

#endif
