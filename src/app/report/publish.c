#include "app/report/publish.h"

#include "app/report/page.h"
#include "app/report/view.h"
#include "app/terminal/output.h"

const cli_flag cli_report_flags[] = {
    {"threshold", CLI_ONE_VALUE, "P", "at which coverage and errors are counted; 0.9 by default"},
    {"html", CLI_ONE_VALUE, "FILE", "write a page with charts too"},
    {NULL}};

/* Prints the text, and then saves the page if one was made. Frees both. */
static bool publish(const cli_args *args, el_buffer *text, el_buffer *page, el_error *err)
{
    const char *path = page->size || page->failed ? cli_value(args, "html") : NULL;
    if (cli_wants_json(args))
        el_put(text, "\n");
    bool ok = cli_print_text(stdout, text, err) && cli_flush(err);
    if (ok && path)
        ok = el_buffer_ok(page, err) && cli_save(path, el_buffer_str(page), err);
    el_buffer_free(page);
    return ok;
}

static bool publish_report(const cli_args *args, const ev_report *report, el_error *err)
{
    el_buffer text = {0}, page = {0};
    if (cli_wants_json(args))
        ev_put_report(&text, report);
    else
        cli_view_report(&text, report);
    if (cli_value(args, "html") &&
        !report->run->outage.status) /* or it would replace a whole one */
        cli_put_report_page(&page, report);
    return publish(args, &text, &page, err);
}

bool cli_publish_run(const cli_args *args, const ev_run *run, el_error *err)
{
    double threshold = ev_threshold_of(run);
    ev_report report = {0};
    const bool ok = cli_share(&threshold, args, "threshold", err) &&
                    ev_report_make(&report, run, threshold, err) &&
                    publish_report(args, &report, err);
    ev_report_free(&report);
    return ok;
}

bool cli_publish_comparison(const cli_args *args, const ev_comparison *comparison, el_error *err)
{
    el_buffer text = {0}, page = {0};
    if (cli_wants_json(args))
        ev_put_comparison(&text, comparison);
    else
        cli_view_comparison(&text, comparison);
    if (cli_value(args, "html"))
        cli_put_comparison_page(&page, comparison);
    return publish(args, &text, &page, err);
}
