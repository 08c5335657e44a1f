/* What programs need around libeligo: models by name, downloads, and files as people write them.
 * The rules at the top of eligo.h hold here too, but this library reads the environment, and uses
 * the network when it is asked for a model that is not on the disk. */
#ifndef ELIGO_KIT_H
#define ELIGO_KIT_H

#include "eligo.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The hub ----
 *
 * A model's name is one of:
 *   a short name             d3-lite, d3-mini:Q4_K_M
 *   a repository             vllm-sr/d3-mini, ggml-org/vllm-d3-mini-GGUF:Q4_K_M
 *   a folder or a GGUF file
 * A short name or a repository may end in @REVISION. Downloads go to Hugging Face's own cache. */
typedef struct eligo_hub eligo_hub;

/* Reads HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE. Once its callbacks are
 * set, threads may share a hub. */
ELIGO_API eligo_status eligo_hub_open(eligo_hub **hub, eligo_error **error);
ELIGO_API void eligo_hub_close(eligo_hub *hub);

/* Called several times a second during a download, with the bytes of all the model's files, and
 * last with `done` equal to `total`. Anything but 0 ends the download with ELIGO_ERR_CANCELLED;
 * the next one resumes it. */
typedef int eligo_progress_fn(void *context, const char *model, uint64_t done, uint64_t total);
/* Called with a sentence that the user should see. */
typedef void eligo_notice_fn(void *context, const char *message);

ELIGO_API void eligo_hub_on_progress(eligo_hub *hub, eligo_progress_fn *progress, void *context);
ELIGO_API void eligo_hub_on_notice(eligo_hub *hub, eligo_notice_fn *notice, void *context);

typedef enum eligo_fetch {
    ELIGO_FETCH_NEVER = 0,   /* ELIGO_ERR_NOT_FOUND unless the model is on the disk */
    ELIGO_FETCH_MISSING = 1, /* uses the network only if it is not */
    ELIGO_FETCH_LATEST = 2   /* looks for a newer revision, and replaces damaged files */
} eligo_fetch;

/* Gives the path to open with eligo_model_open(); release it with eligo_string_free(). Fails with
 * ELIGO_ERR_ARGUMENT, _NOT_FOUND, _NETWORK, _IO, _UNSUPPORTED, _CANCELLED or _MEMORY. */
ELIGO_API eligo_status eligo_hub_locate(const eligo_hub *hub, char **path, const char *model,
                                        eligo_fetch fetch, eligo_error **error);

/* A JSON object whose "models" are the short names, then the other models in the cache that Eligo
 * can run. Each has "name", "repository", "downloaded", and where known "path", "bytes",
 * "parameters", "licence" and "note". Release it with eligo_string_free(). */
ELIGO_API eligo_status eligo_hub_list(const eligo_hub *hub, char **json, eligo_error **error);

/* Deletes a model's files from the cache, and no others. `bytes` may be NULL, or receives the
 * space that was freed. A folder or file outside the cache is refused. */
ELIGO_API eligo_status eligo_hub_remove(const eligo_hub *hub, const char *model, uint64_t *bytes,
                                        eligo_error **error);

/* ---- Deciders ---- */

/* Anything that answers requests. Threads may share one. Its name is one of:
 *   a decider in the file that the option "config" gives: a model with its options, a remote
 *     server, a cascade, or an average over option orders or a calibration of another
 *   the URL of a System One server, with an optional #MODEL. Its key is ELIGO_REMOTE_KEY
 *   the path of a file that `eligo learn` wrote, which ends in .learned
 *   a model's name
 * A remote server's failure is ELIGO_ERR_NETWORK, unless it is this one request's: then it is
 * _REQUEST, _TOO_LONG, _DEADLINE, or _FORMAT for a reply that is not valid.
 * The protocol has no place for a model's options or a request's limits on tokens and pixels, so a
 * remote server applies its own. An option that has no effect gets a notice through the hub. */
typedef struct eligo_decider eligo_decider;

/* Describes a decider without loading it, or asking a server. For a model, *json is that of
 * eligo_describe(). Others have "kind", "name", "identity", "full_identity", "inputs", "joint",
 * "remote" and the "memory_bytes" of their local models; a calibrated one may have a "threshold".
 * Release it with eligo_string_free(). */
ELIGO_API eligo_status eligo_decider_describe(char **json, const eligo_hub *hub, const char *name,
                                              const eligo_options *options, eligo_fetch fetch,
                                              eligo_error **error);

/* The same as a decider that has loaded nothing. It gives its description, and answers no
 * request. Close it as any other. */
ELIGO_API eligo_status eligo_decider_inspect(eligo_decider **decider, const eligo_hub *hub,
                                             const char *name, const eligo_options *options,
                                             eligo_fetch fetch, eligo_error **error);

/* Opens a decider by name, downloading the models that are missing. With a NULL `hub`, one is made
 * from the environment. Fails as eligo_hub_locate() and eligo_model_open() do. */
ELIGO_API eligo_status eligo_decider_open(eligo_decider **decider, const eligo_hub *hub,
                                          const char *name, const eligo_options *options,
                                          eligo_error **error);
/* The same on a shared runtime, as eligo_model_open_on(). A path is never taken for a name to
 * download if it is absolute. */
ELIGO_API eligo_status eligo_decider_open_on(eligo_decider **decider, eligo_runtime *runtime,
                                             const eligo_hub *hub, const char *name,
                                             const eligo_options *options, eligo_error **error);
/* As eligo_ask(). */
ELIGO_API eligo_status eligo_decider_ask(eligo_decider *decider, const char *request, size_t length,
                                         char **reply, eligo_error **error);
/* As eligo_run(). */
ELIGO_API eligo_status eligo_decider_run(eligo_decider *decider, eligo_request *const *requests,
                                         size_t count, eligo_result **results);
/* The JSON object of eligo_decider_describe(). One local model has the "device" that it is on. */
ELIGO_API const char *eligo_decider_info(const eligo_decider *decider);
/* Its members without JSON, as eligo_description_text() and _number() give a model's. "over" is the
 * number of deciders that it combines, and a key such as "over.0.name" is a member of one. */
ELIGO_API const char *eligo_decider_text(const eligo_decider *decider, const char *key);
ELIGO_API double eligo_decider_number(const eligo_decider *decider, const char *key);
/* A request with these questions may be acted on if each answer's top probability reaches this. It
 * is NaN if the decider has no calibration with a threshold, and infinite if that was tested on
 * other questions. */
ELIGO_API double eligo_decider_threshold(const eligo_decider *decider,
                                         const eligo_questions *questions);
/* A sentence for the user if the decider has a calibration or learned heads that do not apply to
 * these questions, or a model that has an eligo_model_caveat(); or else NULL. It lasts as long as
 * the decider. */
ELIGO_API const char *eligo_decider_caveat(const eligo_decider *decider,
                                           const eligo_questions *questions);

/* Whether the decider has heads that learned from this request's state and media. If so, its answer
 * says nothing of how well it does on others. */
ELIGO_API int eligo_decider_has_learned(const eligo_decider *decider, const eligo_request *request);

/* The model that the decider owns, or NULL if it is not one local model. */
ELIGO_API eligo_model *eligo_decider_model(const eligo_decider *decider);
/* The runtime of its local models, or NULL. Do not close it. */
ELIGO_API eligo_runtime *eligo_decider_runtime(const eligo_decider *decider);
ELIGO_API void eligo_decider_close(eligo_decider *decider);

/* ---- Documents ---- */

/* Reads a JSON or YAML file of up to 48 MiB and 4,000,000 values as JSON; "-" is standard input. It
 * may be in UTF-8, UTF-16 or Windows-1252. YAML has the types of version 1.2, so yes and no are
 * strings. Release *json with eligo_string_free(). Fails with ELIGO_ERR_REQUEST, _TOO_LONG,
 * _NOT_FOUND, _IO or _MEMORY. */
ELIGO_API eligo_status eligo_read_document(char **json, const char *path, eligo_error **error);

#ifdef __cplusplus
}
#endif

#endif
