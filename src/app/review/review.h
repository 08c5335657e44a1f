/* What the routes of `eligo review` share. */
#ifndef RV_REVIEW_H
#define RV_REVIEW_H

#include "app/review/worker.h"
#include "app/server/exchange.h"

typedef struct {
    pj_database *database;
    rv_worker worker;
    const char *default_model;
} rv_review;

static inline rv_review *rv_review_of(const sv_exchange *x)
{
    return x->server->site->context;
}

/* In api.c. `site` gets the routes of the page. */
void rv_make_site(sv_site *site, rv_review *review);

/* Returns `ok`. If not, x->error is the reason, and is shown as it is: the page's user is the
 * machine's. */
bool rv_outcome(sv_exchange *x, bool ok);

/* A number in the path, or 0. */
int64_t rv_id_in_path(const sv_exchange *x, const char *name);

/* ---- In forms.c ---- */

/* Writes questions as the form has them: an array of {id, type, instructions, options}. */
void rv_put_form(el_buffer *out, const eligo_questions *questions);

/* Writes a version as a JSON object, or null. */
void rv_put_version(el_buffer *out, const pj_version *version);

/* Sets the recipe's columns as a person most likely wants them. */
bool rv_guess_columns(pj_recipe *recipe, pj_database *database, const eligo_questions *questions,
                      el_arena *arena, el_error *err);

/* ---- In files.c: routes ---- */

bool rv_upload(sv_exchange *x);
bool rv_use_upload(sv_exchange *x);
bool rv_read_document(sv_exchange *x);
bool rv_download(sv_exchange *x);

/* ---- In media.c: a route ---- */

bool rv_send_medium(sv_exchange *x);

#endif
