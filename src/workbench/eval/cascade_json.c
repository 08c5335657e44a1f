/* A cascade's plan as JSON. */
#include "workbench/eval/cascade.h"

static void put_point_members(el_buffer *out, const ev_cascade_point *point)
{
    el_put_member_number(out, "threshold", point->threshold);
    el_put_member_number(out, "accuracy", point->accuracy);
    el_put_member_number(out, "mean_seconds", point->mean_seconds);
    el_put_member_number(out, "passed_on", point->passed_on);
}

void ev_put_cascade_plan(el_buffer *out, const ev_cascade_plan *plan)
{
    el_put(out, "{\"stages\":[");
    for (size_t i = 0; i < plan->stage_count; i++) {
        el_put(out, i ? ",{" : "{");
        el_put_member_text(out, "name", plan->stages[i].name);
        el_put_member_number(out, "accuracy", plan->stages[i].accuracy);
        el_put_member_number(out, "mean_seconds", plan->stages[i].mean_seconds);
        el_put(out, "}");
    }
    el_put(out, "],\"curve\":[");
    for (size_t i = 0; i < EV_CASCADE_POINTS; i++) {
        el_put(out, i ? ",{" : "{");
        put_point_members(out, &plan->curve[i]);
        el_put(out, "}");
    }
    el_put(out, "]");
    el_put_member_number(out, "max_loss", plan->max_loss);
    put_point_members(out, &plan->chosen);
    el_put(out, "}");
}
