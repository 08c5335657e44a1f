/* What each of a folder's files is: clutter to skip, text, a medium, or something that is refused.
 */
#ifndef TB_FOLDER_FILE_H
#define TB_FOLDER_FILE_H

#include "base/json.h"

typedef enum { TB_OWN_FILE, TB_HIDDEN_FILE, TB_SIDECAR, TB_THUMBNAIL, TB_FILE_KINDS } tb_file_kind;

/* By its path below the folder. */
tb_file_kind tb_file_kind_of(const char *relative);

/* Reads a text file as a state. *state stays NULL if the file is to be opened as a medium, which
 * any binary one is. `encoding` may be NULL, and *is_legacy says if Windows-1252 was assumed. */
bool tb_read_folder_file(const el_json **state, bool *is_legacy, const char *path,
                         const char *encoding, el_arena *arena, el_error *err);

#endif
