/* The one tool that agents get. */
#ifndef MCP_TOOL_H
#define MCP_TOOL_H

#include "app/commands/session.h"

#define MCP_TOOL "decide"

/* The result of tools/list. `folder` holds the media that a call may name, and may be NULL. */
void mcp_put_tools(el_buffer *out, const char *folder);

/* The result of tools/call. It opens the session's decider if that has not been done. */
void mcp_put_decision(el_buffer *out, cli_session *session, const char *folder,
                      const el_json *arguments);

#endif
