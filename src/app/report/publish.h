/* Shows reports as the flags ask: on the terminal, as JSON, and as a page. */
#ifndef CLI_PUBLISH_H
#define CLI_PUBLISH_H

#include "app/commands/args.h"
#include "workbench/eval/verdict.h"

/* --threshold and --html. */
extern const cli_flag cli_report_flags[];

/* Scores the run, prints its report, and writes the page of --html. */
bool cli_publish_run(const cli_args *args, const ev_run *run, el_error *err);

/* Prints the comparison, and writes the page of --html. */
bool cli_publish_comparison(const cli_args *args, const ev_comparison *comparison, el_error *err);

#endif
