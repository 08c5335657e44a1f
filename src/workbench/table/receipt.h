/* The receipt of a table that Eligo wrote: a hidden file beside it, .NAME.eligo. It shows whether
 * the table was edited since, and which folder its rows came from. Deleting it loses nothing else.
 */
#ifndef TB_RECEIPT_H
#define TB_RECEIPT_H

#include "base/error.h"
#include "base/memory.h"

/* `hash` is el_hash() of the whole table. `folder` is NULL unless the rows are its files. */
bool tb_write_receipt(const char *table, uint64_t hash, const char *folder, el_error *err);

/* False too if there is no receipt, or it cannot be read. */
bool tb_is_as_written(const char *table);

/* An absolute path, or NULL. */
const char *tb_folder_on_receipt(const char *table, el_arena *arena);

#endif
