/* Answering decisions. Every format is turned into System One requests, which take one path. */
#ifndef SV_DECIDE_H
#define SV_DECIDE_H

#include "app/server/exchange.h"
#include "kit/common/questions.h"

typedef struct {
    el_str name;         /* its name in a batch; outside one, the data is NULL */
    const el_json *root; /* the request as the client sent it, if it is in System One's format */
    el_str json;         /* its text, or if the data is NULL there is only `state` */
    const el_json *state;
    const el_json *questions; /* if not NULL, these are asked. Entries in a row may share them */

    eligo_result *result; /* set by sv_decide() */
} sv_entry;

/* Moves `json` into the exchange's arena, as the entry's text. Frees it even on failure. */
bool sv_entry_of(sv_entry *entry, sv_exchange *x, el_buffer *json);

/* Answers every entry, or fails as a whole. x->asked is the model that answered. After a success,
 * free the entries' results. */
bool sv_decide(sv_exchange *x, sv_entry *entries, size_t count);

/* The model that the request names, or else the default. */
bool sv_model_of(sv_model **model, sv_exchange *x);

/* Writes a line under the request's id, if there is a log. */
void sv_log_decision(sv_exchange *x, sv_record record);
/* Logs a decision that failed before it came to sv_decide(). */
void sv_log_refusal(sv_exchange *x);

/* The routes, in systemone.c, batches.c and openai.c */
bool sv_systemone(sv_exchange *x);
bool sv_decisions(sv_exchange *x);
bool sv_cloudflare(sv_exchange *x);
bool sv_batch(sv_exchange *x);
bool sv_openai(sv_exchange *x);

/* Closes the reply's JSON object, after adding "meta" if the request asks for it. */
void sv_end_reply(sv_exchange *x);

#endif
