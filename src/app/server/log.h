/* The decision log: a JSON line for each request, with its media as files in a folder beside it. */
#ifndef SV_LOG_H
#define SV_LOG_H

#include "base/buffer.h"
#include "base/thread.h"

enum { SV_LOG_VERSION = 1 };

typedef struct {
    const char *path; /* NULL if nothing is logged */
    el_lock lock;
    uint64_t lost; /* lines lost since the last successful write */
} sv_log;

/* Where a chat went. Either may be NULL. */
typedef struct {
    const char *route, *backend;
} sv_chat_record;

typedef struct {
    const char *id;
    el_str entry;                 /* its name in a batch; the data is NULL otherwise */
    const eligo_request *request; /* NULL if it was not valid */
    const eligo_result *result;   /* NULL if it failed */
    el_str notices;               /* as lines */
    unsigned status;
    const char *message; /* why it failed */
    double seconds;
    const sv_chat_record *chat; /* NULL unless the router asked */
} sv_record;

/* Checks that the file can be written. Close the log even after a failure. */
bool sv_log_open(sv_log *log, const char *path, el_error *err);
void sv_log_close(sv_log *log);

/* A line is written whole or not at all. A notice is printed when writes begin to fail, and when
 * they work again. */
bool sv_log_write(sv_log *log, const sv_record *record);

#endif
