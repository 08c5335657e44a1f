#include "app/commands/rules_flag.h"

#include "app/terminal/output.h"

const cli_flag cli_rules_flags[] = {
    {"rules", CLI_ONE_VALUE, "FILE", "name a queue, from lines like \"urgent over 0.8: today\""},
    {NULL}};

bool cli_read_rules(rl_queues *queues, const cli_args *args, const eligo_questions *questions,
                    el_error *err)
{
    const char *path = cli_value(args, "rules");
    *queues = (rl_queues){0};
    if (!path)
        return true;
    const bool ok = rl_queues_open(queues, path, err);
    cli_say_if_legacy(path, queues->file.is_legacy);
    return ok && (!questions || rl_queues_check(queues, questions, err));
}

void cli_put_queue_member(el_buffer *out, const char *queue)
{
    if (queue)
        el_put_member_text(out, "queue", queue);
    else
        el_put(out, ",\"queue\":null");
}
