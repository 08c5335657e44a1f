#include "engine/backends/ggml/log.h"

#include <ggml.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char kept[512];
static bool keeping; /* the message that GGML_LOG_LEVEL_CONT would continue */

static void append(const char *text)
{
    const size_t room = sizeof kept - 1, size = strlen(text);
    const size_t added = size < room ? size : room, had = strlen(kept);
    const size_t dropped = had + added > room ? had + added - room : 0;
    memmove(kept, kept + dropped, had - dropped);
    memcpy(kept + had - dropped, text, added);
    kept[had - dropped + added] = 0;
}

static void keep(enum ggml_log_level level, const char *text, void *context)
{
    (void)context;
    pthread_mutex_lock(&mutex);
    if (level != GGML_LOG_LEVEL_CONT)
        keeping = level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR;
    if (keeping)
        append(text);
    pthread_mutex_unlock(&mutex);
}

/* The process ends next, so there is no caller left to tell. */
static void print_on_abort(const char *message)
{
    pthread_mutex_lock(&mutex);
    fprintf(stderr, "%s%s\neligo: ggml ends the process; the device cpu does without it\n", kept,
            message);
    pthread_mutex_unlock(&mutex);
}

void gg_log_start(void)
{
    ggml_log_set(keep, NULL);
    ggml_set_abort_callback(print_on_abort);
}

bool gg_add_log(el_error *err)
{
    const el_error plain = *err;
    pthread_mutex_lock(&mutex);
    size_t size = strlen(kept);
    while (size && kept[size - 1] == '\n')
        kept[--size] = 0;
    for (char *end = kept; (end = strchr(end, '\n'));)
        *end = ' ';
    if (size)
        el_error_set(err, plain.status, "%s%sggml said: %s", plain.message,
                     *plain.message ? "; " : "", kept);
    *kept = 0;
    pthread_mutex_unlock(&mutex);
    return false;
}

void gg_log_forget(void)
{
    pthread_mutex_lock(&mutex);
    *kept = 0;
    pthread_mutex_unlock(&mutex);
}
