#include "app/commands/part_flags.h"

#include "base/number.h"

const cli_flag cli_part_flags[] = {
    {"from", CLI_ONE_VALUE, "TIME", "where a clip starts, such as 90, 1:30 or 1:02:03.5"},
    {"to", CLI_ONE_VALUE, "TIME", "where it ends, counted from its start too"},
    {NULL}};

static bool read_time(double *seconds, const cli_args *args, const char *flag, el_error *err)
{
    const char *given = cli_value(args, flag);
    el_str rest = el_str_of(given ? given : "0");
    rest.size -= el_str_ends(rest, "s");
    bool ok = rest.size && !el_str_ends(rest, ":") && !el_str_contains(rest, "%");
    *seconds = 0;
    for (size_t fields = 0; ok && rest.size; fields++) {
        double field;
        ok = fields < 3 && el_parse_real(&field, el_str_next(&rest, ':')) &&
             field < (fields ? 60 : 1e8);
        *seconds = ok ? 60 * *seconds + field : 0;
    }
    return (ok && *seconds < 1e8) || el_fail(err, ELIGO_ERR_ARGUMENT,
                                             "--%s cannot be \"%.100s\"; it takes seconds or a "
                                             "time, such as 90, 1:30 or 1:02:03.5",
                                             flag, given);
}

bool cli_read_part(el_video_part *part, const cli_args *args, el_error *err)
{
    return read_time(&part->from, args, "from", err) && read_time(&part->to, args, "to", err) &&
           (!cli_value(args, "to") || part->to > part->from ||
            el_fail(err, ELIGO_ERR_ARGUMENT, "--to must be later than --from"));
}
