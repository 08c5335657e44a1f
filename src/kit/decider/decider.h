/* A decider is a tree of nodes. The leaves are local models and remote servers; the other nodes
 * (cascade, average, calibrated, learned) build on the answers of their children, the "inner"
 * nodes. Opening takes three passes: build the tree, describe each node, and load the leaves. */
#ifndef EL_DECIDER_H
#define EL_DECIDER_H

#include "kit/common/config_file.h"
#include "kit/common/questions.h"
#include "kit/hub/hub.h"
#include "protocol/description.h"
#include "protocol/reply.h"

typedef struct el_node el_node;

/* The vtable of a kind of node. */
typedef struct {
    el_decider_kind is;
    /* Completes node->description, which has its kind, its name, and what follows from its inner
     * nodes. */
    bool (*describe)(el_node *node, eligo_decider *d, el_error *err);
    bool (*load)(el_node *node, eligo_decider *d, el_error *err); /* may be NULL */
    /* As eligo_run(). */
    void (*run)(el_node *node, eligo_request *const *requests, size_t count,
                eligo_result **results);
    void (*close)(el_node *node); /* may be NULL */
} el_node_kind;

typedef struct {
    el_node *node;
    double threshold; /* in a cascade, an answer whose top probability reaches this is final */
    double seconds;   /* its timeout, or 0 */
} el_stage;

struct el_node {
    const el_node_kind *kind;
    const char *name;
    eligo_options *options; /* a copy of the caller's, plus the node's own and its name */
    el_stage *inner;
    size_t inner_count;
    void *impl;
    /* With a shared node counted at each use: its nodes, and the requests that its leaves may get
     * for one. These are kept for the nodes of a configuration, whose reader bounds them. */
    size_t parts, requests;

    el_description description;
    bool described, loaded;
    bool has_heads;    /* it is the base of a learned node */
    el_node *previous; /* links all the decider's nodes, for closing them */
};

struct eligo_decider {
    el_config_file config; /* its arena holds the nodes, even if there is no file */
    el_node *root, *newest;
    char *info; /* the root's description, as JSON */

    /* Used while opening */
    const eligo_hub *hub;
    const eligo_options *options;
    eligo_runtime *runtime;
    eligo_fetch fetch;
    bool owns_runtime; /* which was made from `options`, for this decider alone */
    bool quiet;        /* it is inspected, and will give its notices when it is opened */
};

/* These return NULL on failure, with the error in d->config.err. A NULL `name` means the model's
 * own. */
el_node *el_new_node(eligo_decider *d, const el_node_kind *kind, const char *name, size_t impl_size,
                     size_t inner_count);
el_node *el_model_node(eligo_decider *d, const char *name,
                       const char *model); /* or learned heads */
el_node *el_plain_model_node(eligo_decider *d, const char *name, const char *model);
el_node *el_learned_node(eligo_decider *d, const char *name, const char *path);
el_node *el_average_node(eligo_decider *d, const char *name, el_node *inner, size_t orders);
el_node *el_calibrated_node(eligo_decider *d, const char *name, el_node *inner, const char *path);
el_node *el_cascade_node(eligo_decider *d, const char *name, size_t stages);

/* For a calibrated node: as eligo_decider_threshold() and eligo_decider_caveat(). */
double el_calibrated_threshold(const el_node *node, const eligo_questions *questions);
const char *el_calibrated_caveat(const el_node *node, const eligo_questions *questions,
                                 bool with_threshold);

/* For a learned node: as eligo_decider_caveat() and eligo_decider_has_learned(). */
const char *el_learned_caveat(const el_node *node, const eligo_questions *questions);
bool el_was_learned_from(const el_node *node, const eligo_request *request);

/* A field that is left zero gets its default. Only `url` is required. */
typedef struct {
    const char *url, *model, *key_variable;
    size_t concurrency;
    double seconds;
    bool joint; /* it reads a request's questions together, so each may affect the others */
} el_remote_settings;

el_node *el_remote_node(eligo_decider *d, const char *name, el_remote_settings settings);
bool el_is_url(const char *name);

/* NULL if the node is not a local model. */
eligo_model *el_model_of(const el_node *node);

/* Validates all the deciders in d->config, and returns the node for `name`: one of them, a URL or a
 * model. */
el_node *el_read_deciders(eligo_decider *d, const char *name);

bool el_set_option(el_node *node, const char *key, const char *value, el_error *err);

/* ---- In options.c ---- */

/* Gives the node the formula for confidence that its inner nodes agree on, since it writes the
 * reply. */
bool el_inherit_confidence(el_node *node, el_error *err);

/* Gives a notice for each option that has no effect on the described nodes. */
void el_say_unused_options(const eligo_decider *d);

/* ---- In concurrent.c ---- */

typedef eligo_result *el_answer_fn(const void *context, eligo_request *request);

/* Answers each request alone, on up to `threads` threads, of which the caller's is one. */
void el_run_on_threads(el_answer_fn *answer, const void *context, size_t threads,
                       eligo_request *const *requests, size_t count, eligo_result **results);

/* Runs a stage's node. Its timeout replaces the requests' own deadlines, so they must be derived
 * ones. Each request's time counts from its own start. */
void el_run_stage(const el_stage *stage, eligo_request *const *requests, size_t count,
                  eligo_result **results);

/* ---- For nodes that have inner nodes ---- */

/* Sets the node's fingerprint. `settings` must cover all that its answers depend on, apart from the
 * inner nodes. Stored files hold fingerprints, so the text for a kind must never change. Frees
 * it. */
bool el_set_fingerprint(el_node *node, el_buffer *settings, eligo_decider *d, el_error *err);

/* Accumulates one request's result. el_result_builder_end() is safe on a zeroed one. */
typedef struct {
    const eligo_questions *questions; /* the request's */
    size_t count;                     /* of those */
    el_arena arena;
    double *probabilities;
    const char **stages; /* by question */
    const char *fallback;
    double measures[ELIGO_QUEUE_SECONDS + 1];
    size_t *selected, *first_options, selected_count;
    eligo_result *failure; /* if set, this is the result, and the other fields are ignored */
} el_result_builder;

/* On failure, sets builder->failure. */
bool el_result_builder_begin(el_result_builder *builder, const eligo_request *request);
void el_result_builder_fail(el_result_builder *builder, const el_error *err);

/* Adds a successful inner result's measures (tokens, times), and records its fallback message. */
void el_result_builder_charge(el_result_builder *builder, const eligo_result *result);
void el_result_builder_note_stage(el_result_builder *builder, size_t question, const char *stage);

/* Adds a question to those that the next derived request asks, with `first_option` first. */
void el_result_builder_select(el_result_builder *builder, size_t question, size_t first_option);
/* Derives a request from `from` with the selected questions, and clears the selection. NULL on
 * failure, which sets builder->failure. */
eligo_request *el_result_builder_derive(el_result_builder *builder, const eligo_request *from);

/* The same, where the selection is among other questions than the request's. If it is empty, the
 * request asks all of them. */
eligo_request *el_result_builder_derive_among(el_result_builder *builder, const eligo_request *from,
                                              const eligo_questions *questions);

/* Frees the builder, and returns its result, which the caller owns. */
eligo_result *el_result_builder_end(el_result_builder *builder, const el_node *node,
                                    const eligo_request *request);

/* A builder for each of the caller's requests, and one batch (a "round") of derived requests for an
 * inner node. */
typedef struct {
    el_result_builder *builders;
    size_t *owners; /* for each derived request, the index of its builder */
    eligo_request **requests;
    eligo_result **results;
    size_t count;
} el_round;

/* False when out of memory. Call el_round_end() even then. */
bool el_round_begin(el_round *round, eligo_request *const *requests, size_t count);
/* Takes ownership of a derived request. Does nothing if it is NULL. */
void el_round_add(el_round *round, size_t owner, eligo_request *derived);
/* Frees the derived requests and their results, ready for the next round. */
void el_round_clear(el_round *round);
void el_round_end(el_round *round, const el_node *node, eligo_request *const *requests,
                  size_t count, eligo_result **results);

#endif
