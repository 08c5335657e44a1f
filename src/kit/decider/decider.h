/* A decider is a tree of nodes: models and servers, and those that ask other nodes. It is read
 * first, then described, and then loaded. */
#ifndef EL_DECIDER_H
#define EL_DECIDER_H

#include "kit/common/config_file.h"
#include "kit/hub/hub.h"
#include "protocol/reply.h"

typedef struct el_node el_node;

typedef struct {
    const char *name;
    /* Writes the members of its info, once its inner nodes have theirs. */
    bool (*describe)(el_node *node, el_buffer *out, eligo_decider *d, el_error *err);
    bool (*load)(el_node *node, eligo_decider *d, el_error *err); /* may be NULL */
    /* As eligo_run(). */
    void (*run)(el_node *node, eligo_request *const *requests, size_t count,
                eligo_result **results);
    void (*close)(el_node *node); /* may be NULL */
} el_node_kind;

typedef struct {
    el_node *node;
    double threshold; /* an answer that is at least so sure stands */
    double seconds;   /* that it may take, or 0 */
} el_stage;

struct el_node {
    const el_node_kind *kind;
    const char *name;
    eligo_options *options; /* the caller's, then its own, with its name */
    el_stage *inner;
    size_t inner_count;
    void *impl;

    const char *info_text; /* NULL until it is described */
    const el_json *info;
    bool loaded;
    el_node *previous; /* of all the decider's nodes */
};

struct eligo_decider {
    el_config_file config; /* whose arena holds the nodes, even if there is no file */
    el_node *root, *newest;

    /* While it is opened */
    const eligo_hub *hub;
    const eligo_options *options;
    eligo_runtime *runtime;
    eligo_fetch fetch;
};

/* These give NULL on failure, with the error in d->config.err. `name` is NULL for a model's own. */
el_node *el_new_node(eligo_decider *d, const el_node_kind *kind, const char *name, size_t impl_size,
                     size_t inner_count);
el_node *el_model_node(eligo_decider *d, const char *name, const char *model);
el_node *el_average_node(eligo_decider *d, const char *name, el_node *inner, size_t orders);
el_node *el_calibrated_node(eligo_decider *d, const char *name, el_node *inner, const char *path);
el_node *el_cascade_node(eligo_decider *d, const char *name, size_t stages);

/* Zeroed but for the URL, these are the defaults. */
typedef struct {
    const char *url, *model, *key_variable;
    size_t concurrency;
    double seconds;
    bool joint;
} el_remote_settings;

el_node *el_remote_node(eligo_decider *d, const char *name, el_remote_settings settings);
bool el_is_url(const char *name);

/* NULL if the node is no model. */
eligo_model *el_model_of(const el_node *node);

/* Checks all the deciders of d->config, and gives the one that a name stands for. */
el_node *el_read_deciders(eligo_decider *d, const char *name);

bool el_set_option(el_node *node, const char *key, const char *value, el_error *err);

/* ---- For nodes that ask others ---- */

/* The usual members of their info. `settings` is all that their answers depend on beside the inner
 * nodes. */
void el_describe_over(el_buffer *out, const el_node *node, el_str settings);

/* An answer in the making. Zeroed, it can be ended. */
typedef struct {
    el_request questions; /* only its questions */
    double *probabilities;
    const char **stages; /* by question */
    const char *fallback;
    double measures[ELIGO_QUEUE_SECONDS + 1];
    eligo_result *failure; /* once it is set, the others count for nothing */
} el_result_builder;

/* On failure it sets d->failure. */
bool el_result_builder_begin(el_result_builder *builder, const eligo_request *request);
void el_result_builder_fail(el_result_builder *builder, const el_error *err);

/* Adds the measures of a result that was answered, and notes its fallback. */
void el_result_builder_charge(el_result_builder *builder, const eligo_result *result);
void el_result_builder_note_stage(el_result_builder *builder, size_t question, const char *stage);

/* A request with other questions, which it frees. NULL on failure, which sets d->failure. */
eligo_request *el_result_builder_derive(el_result_builder *builder, const eligo_request *from,
                                        el_buffer *questions);

/* Frees the draft, and gives its result. */
eligo_result *el_result_builder_end(el_result_builder *builder, const el_node *node,
                                    const eligo_request *request);

/* A draft for each request, and room for one round of requests to an inner node. */
typedef struct {
    el_result_builder *builders;
    size_t *owners; /* of the round's requests */
    eligo_request **requests;
    eligo_result **results;
    size_t count;
} el_round;

/* False if memory is short. End it even then. */
bool el_round_begin(el_round *round, eligo_request *const *requests, size_t count);
/* Adds a request to the round, unless it is NULL. */
void el_round_add(el_round *round, size_t owner, eligo_request *derived);
/* Frees the round's requests and results, for the next. */
void el_round_clear(el_round *round);
void el_round_end(el_round *round, const el_node *node, eligo_request *const *requests,
                  size_t count, eligo_result **results);

#endif
