/* What a run is bound to. It can be resumed only if none of that has changed. */
#ifndef BT_BINDING_H
#define BT_BINDING_H

#include "protocol/description.h"
#include "workbench/batch/batch.h"
#include "workbench/batch/journal.h"

typedef struct {
    const bt_settings *settings;
    const el_json *rules; /* the file's content, or NULL */
    const tb_table *table;
    const el_description *decider;
    const el_description *student; /* its base, or NULL */
} bt_binding;

/* Sets the journal's hashes of the input, the settings and the decider, and fails if one differs
 * from the earlier run's. */
bool bt_bind(bt_journal *journal, const bt_binding *binding, el_error *err);

void bt_hash_json(uint64_t *hash, const el_json *value);

#endif
