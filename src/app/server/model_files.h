/* Whether the files of a decider's local models have changed. The library notices that too, and
 * fails; the server must know when to load them again. */
#ifndef SV_MODEL_FILES_H
#define SV_MODEL_FILES_H

#include "protocol/description.h"

/* Hashes of what the file system says of them. */
typedef struct {
    uint64_t inodes;   /* which files hold the weights */
    uint64_t contents; /* their sizes and times of writing */
    uint64_t all;      /* anything about them, or about the settings beside them */
} sv_files_stamp;

sv_files_stamp sv_stamp_files(const el_description *decider);

/* Whether weights were written to in place. A loaded model outlives any other change. */
static inline bool sv_were_overwritten(sv_files_stamp before, sv_files_stamp after)
{
    return before.inodes == after.inodes && before.contents != after.contents;
}

/* Whether a message is about one of those files. */
bool sv_names_a_file(const el_description *decider, const char *message);

#endif
