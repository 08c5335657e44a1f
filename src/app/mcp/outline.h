/* Finds the id of a message that is too large to parse, since its client waits for a reply that
 * has it. The id may come anywhere in the message. */
#ifndef MCP_OUTLINE_H
#define MCP_OUTLINE_H

#include "base/json.h"

/* A message with its inner objects and arrays emptied. Zeroed, it is empty. */
typedef struct {
    char text[4096];
    size_t size, depth;
    bool quoted, escaped;
} mcp_outline;

/* Takes the next piece of the message. */
void mcp_outline_add(mcp_outline *outline, el_str piece);

/* The id, in `arena`, or NULL if none can be read. */
const el_json *mcp_outline_id(const mcp_outline *outline, el_arena *arena);

#endif
