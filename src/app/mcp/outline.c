#include "app/mcp/outline.h"

void mcp_outline_add(mcp_outline *o, el_str piece)
{
    for (const char *c = piece.data; c < piece.data + piece.size; c++) {
        if (!o->quoted && o->depth && (*c == '}' || *c == ']'))
            o->depth--;
        if (o->depth < 2 && o->size < sizeof o->text)
            o->text[o->size++] = *c;
        if (!o->quoted && (*c == '{' || *c == '['))
            o->depth++;
        o->quoted ^= *c == '"' && !o->escaped;
        o->escaped = *c == '\\' && !o->escaped;
    }
}

const el_json *mcp_outline_id(const mcp_outline *o, el_arena *arena)
{
    const el_json *root;
    el_error ignored;
    const bool ok =
        el_json_parse(&root, arena, (el_str){o->text, o->size}, ELIGO_ERR_REQUEST, &ignored);
    return ok ? el_json_get(root, "id") : NULL;
}
