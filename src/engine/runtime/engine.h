/* The structs behind the opaque handles of eligo.h. */
#ifndef EL_ENGINE_H
#define EL_ENGINE_H

#include <stdatomic.h>

#include "engine/backends/embedding_cache.h"
#include "engine/runtime/devices.h"
#include "engine/runtime/error.h"
#include "engine/runtime/options.h"
#include "engine/runtime/placement.h"
#include "protocol/description.h"

struct eligo_runtime {
    atomic_size_t references;
    el_lane *cpu;
    _Atomic(el_lane *) lanes[EL_MAX_DEVICES]; /* by device; each opens with its first model */
    el_slots decoding; /* limits concurrent media decoding, which takes memory and a core */
    atomic_uint_least64_t passes;
    el_kernels kernels;
    el_embedding_cache embedding_cache; /* of pictures */
    el_embedding_cache option_cache;    /* of a sentence encoder's options */
    el_meter meter;
    el_device_list devices;
    char *info;
};

struct eligo_description {
    el_description value;
    uint64_t fingerprint; /* value.fingerprint, as a number */
    el_arena arena;       /* holds its texts */
};

struct eligo_model {
    eligo_runtime *runtime;
    el_model_spec spec;
    el_backend *backend;
    el_lane *lane;
    el_confidence confidence;
    size_t max_pixels; /* 0 for its family's limit */
    eligo_description description;
    char *info;

    /* For el_check_files() */
    _Atomic(const char *) changed_path;
    atomic_uint_least64_t harmless_touch;
};

/* One of a request's photos or videos. */
typedef struct {
    el_medium *medium;
    const char *field;
} el_media_item;

struct eligo_request {
    el_request request;
    el_media_item *media; /* the images, and then the videos */
    size_t media_count;
    size_t max_pixels;       /* 0 for the model's */
    size_t max_tokens;       /* 0 for no limit */
    size_t max_batch_tokens; /* the same */
    double deadline;         /* on the clock of el_now(), or infinite */
    atomic_bool cancelled;
    const eligo_request *parent; /* the request whose state it borrows, or NULL */
};

enum { EL_MEASURES = ELIGO_QUEUE_SECONDS + 1 };

struct eligo_result {
    el_error error;                /* its status is ELIGO_OK unless the request failed */
    el_question_set *question_set; /* NULL unless it has probabilities */
    char *model;
    double *probabilities;
    size_t input_tokens;
    el_confidence confidence;
    _Atomic(char *) json; /* NULL until it is asked for */
    double measures[EL_MEASURES];
    char **stages; /* by question, or NULL */
    char *fallback;
    float *features; /* or NULL */
    size_t feature_count;
};

/* Behind the opaque eligo_questions is an el_question_set. Only its references and digest change.
 */
static inline el_question_set *el_question_set_of(const eligo_questions *questions)
{
    return (el_question_set *)questions;
}

static inline eligo_questions *el_questions_handle(el_question_set *set)
{
    return (eligo_questions *)set;
}

/* Fails once the request is cancelled or late. */
bool el_is_wanted(const eligo_request *request, el_error *err);

bool el_runtime_open(eligo_runtime **runtime, const el_settings *settings, el_error *err);

bool el_runtime_lane(el_lane **lane, eligo_runtime *runtime, const el_device *device,
                     el_error *err);

/* `out` is zeroed. Free its arena even after a failure. */
bool el_describe_model(eligo_description *out, const el_model_spec *spec,
                       const el_settings *settings, el_error *err);

/* Fails with ELIGO_ERR_IO, now and from then on, if the model's weights have been written to since
 * they were opened. Call it after reading them, and before trusting what was read. */
bool el_check_files(eligo_model *model, el_error *err);

/* Media that come beside a request's JSON, as eligo_request_parse_with() takes them. */
typedef struct {
    eligo_medium *const *media;
    const char *const *names;
    size_t count;
} el_attached;

/* Makes request->media, from the JSON's media and the attached ones. */
bool el_gather_media(eligo_request *request, el_attached attached, el_error *err);

/* Initialises a plan, builds its prompts and encodes its pictures. The caller must not hold the
 * pool. Call el_end_plan() even after a failure. */
bool el_prepare(el_plan *plan, const eligo_model *model, const eligo_request *request,
                bool wants_features, double measures[EL_MEASURES], el_stop stop, el_error *err);
void el_end_plan(el_plan *plan, const eligo_model *model);

/* The same without encoding the pictures. */
bool el_plan_only(el_plan *plan, const eligo_model *model, const eligo_request *request,
                  bool wants_features, el_stop stop, el_error *err);
/* The request's input tokens, with those of its media. It runs no pass, and fails as el_prepare().
 */
bool el_count_tokens(size_t *count, const eligo_model *model, const eligo_request *request,
                     bool wants_features, el_stop stop, el_error *err);

/* A static result, which a request gets when its own cannot be allocated. */
eligo_result *el_result_out_of_memory(void);

/* Stores a copy of the reply in a result. */
bool el_result_fill(eligo_result *result, const el_request *request, const el_reply *reply,
                    el_error *err);

#endif
