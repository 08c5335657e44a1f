/* Verifies a file against the checksum that the hub lists for it. */
#ifndef EL_CHECKSUM_H
#define EL_CHECKSUM_H

#include "kit/hub/files.h"

/* *matches says whether the file at `path` has the listed size and hash. */
bool el_check_file(bool *matches, const char *path, const el_repo_file *listed, el_error *err);

#endif
