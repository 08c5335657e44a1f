/* The flags that say how a table's rows become requests or cases. */
#ifndef CLI_TABLE_FLAGS_H
#define CLI_TABLE_FLAGS_H

#include "app/commands/args.h"
#include "workbench/eval/cases.h"

/* Those that name columns, and those that say how the table is read. */
extern const cli_flag cli_table_flags[];

/* For labelled cases: where their labels and files are, and --orders. */
extern const cli_flag cli_label_flags[], cli_asking_flags[];

/* Reads the table flags and the question flags. Free the mapping even after a failure. */
bool cli_read_row_mapping(tb_row_mapping *mapping, const cli_args *args, el_error *err);
void cli_row_mapping_free(tb_row_mapping *mapping);

/* The same for settings->mapping, and reads the label flags too. */
bool cli_read_suite_settings(ev_suite_settings *settings, const cli_args *args, el_arena *arena,
                             el_error *err);

#endif
