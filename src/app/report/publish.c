#include "app/report/publish.h"

#include "workbench/eval/report.h"

const cli_flag cli_report_flags[] = {
    {"threshold", CLI_ONE_VALUE, "P", "at which coverage and errors are counted; 0.9 by default"},
    {"html", CLI_ONE_VALUE, "FILE", "write a page with charts too"},
    {NULL}};

bool cli_publish_run(const cli_args *args, const ev_run *run, el_error *err)
{
    el_buffer json = {0};
    double threshold;
    el_put(&json, "{");
    const bool ok =
        ev_threshold_for(&threshold, args, run, err) && ev_put_report(&json, run, threshold, err);
    el_put(&json, "}");
    if (!ok)
        el_buffer_free(&json);
    return ok && ev_publish(&json, args, ev_view_report, err);
}
