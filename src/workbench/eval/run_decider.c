#include "workbench/eval/run_decider.h"

double ev_decider_threshold(const ev_run *run)
{
    return el_json_get(run->decider, "threshold") ? el_member_number(run->decider, "threshold")
                                                  : EV_DEFAULT_THRESHOLD;
}

bool ev_decider_is_calibrated(const ev_run *run)
{
    return strcmp(el_member_text(run->decider, "kind"), "calibrated") == 0;
}

void ev_put_decider(el_buffer *out, const ev_run *run)
{
    el_put_member_json(out, el_str_of("decider"), run->decider);
}

void ev_put_decider_identity(el_buffer *out, const ev_run *run)
{
    static const char *const keys[] = {"name", "identity", "family", "readout"};
    el_put_json_key(out, el_str_of("decider"));
    el_put(out, "{");
    for (size_t i = 0; i < EL_COUNT(keys); i++) {
        const el_json *value = el_json_get(run->decider, keys[i]);
        if (value)
            el_put_member_json(out, el_str_of(keys[i]), value);
    }
    el_put(out, "}");
}
