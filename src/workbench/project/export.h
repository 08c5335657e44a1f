/* A project's rows as a table. */
#ifndef PJ_EXPORT_H
#define PJ_EXPORT_H

#include "workbench/project/version.h"

typedef enum {
    PJ_SORTED, /* every row, with the columns of `eligo batch`, and labels in place of answers */
    PJ_LABELS  /* the labelled rows, as a table of cases. A log's are its --labels */
} pj_table;

/* Writes a new file, in the format of its ending: .csv or .xlsx. */
bool pj_export(const char *path, pj_table which, pj_database *database, const pj_version *version,
               const wb_observer *observer, el_error *err);

#endif
