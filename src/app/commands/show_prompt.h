/* eligo ask --show-prompt */
#ifndef CLI_SHOW_PROMPT_H
#define CLI_SHOW_PROMPT_H

#include "app/commands/session.h"

extern const cli_flag cli_show_prompt_flags[];

/* Prints the request's prompts, in place of its answers. */
bool cli_show_prompts(const cli_session *session, const cli_args *args,
                      const eligo_request *request, el_error *err);

#endif
