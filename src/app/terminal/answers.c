#include "app/terminal/answers.h"

#include "app/terminal/columns.h"

bool cli_put_question(el_buffer *out, const el_question_ref *q, size_t id_cells,
                      size_t instruction_cells)
{
    char *text;
    out->failed |= eligo_questions_instructions(q->set, q->index, &text, NULL) != ELIGO_OK;
    const bool any = text && *text;
    cli_put_shown(out, q->id, id_cells);
    if (any) {
        el_put(out, ": ");
        cli_put_shown(out, el_str_of(text), instruction_cells);
    }
    eligo_string_free(text);
    return any;
}

void cli_put_description(el_buffer *out, const el_question_ref *q, size_t option, size_t cells)
{
    char *text;
    if (eligo_questions_description(q->set, q->index, option, &text, NULL) == ELIGO_OK)
        cli_put_shown(out, el_str_of(text), cells);
    else
        out->failed = true;
    eligo_string_free(text);
}
