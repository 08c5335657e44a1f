/* --rules, for the commands that name a queue for each answer. */
#ifndef CLI_RULES_FLAG_H
#define CLI_RULES_FLAG_H

#include "app/commands/args.h"
#include "workbench/rules/rule.h"

extern const cli_flag cli_rules_flags[];

/* Leaves the queues empty without the flag. They are checked against `questions`, unless that is
 * NULL. Close them even after a failure. */
bool cli_read_rules(rl_queues *queues, const cli_args *args, const eligo_questions *questions,
                    el_error *err);

/* Writes the member "queue", which is null if no rule holds. */
void cli_put_queue_member(el_buffer *out, const char *queue);

#endif
