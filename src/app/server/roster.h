/* Which of the catalogue's models are loaded. One is loaded when it is first needed. To make room,
 * the least recently used go: the idle ones first, and one in use only once its users are done. */
#ifndef SV_ROSTER_H
#define SV_ROSTER_H

#include "app/server/catalogue.h"
#include "app/server/room.h"
#include "app/server/settings.h"
#include "base/thread.h"

typedef struct {
    sv_catalogue catalogue;
    const sv_settings *settings;
    const cli_session *session;
    eligo_runtime *runtime;
    sv_room room;

    el_lock lock;
    bool changing; /* one thread at a time loads and unloads */
} sv_roster;

/* Its catalogue is empty at first. Close it even after a failure. */
bool sv_roster_open(sv_roster *roster, const sv_settings *settings, const cli_session *session,
                    el_error *err);
void sv_roster_close(sv_roster *roster);

/* Fails with the two sizes if the model could not be loaded even alone. */
bool sv_roster_check_fit(const sv_roster *roster, const sv_model *model, el_error *err);

/* Waits until model->decider is there. It stays until the model is given back. */
bool sv_roster_take(sv_roster *roster, sv_model *model, el_stop stop, el_error *err);
/* Never waits. A model that is not there is noted for sv_roster_load_wanted(). */
bool sv_roster_take_if_loaded(sv_roster *roster, sv_model *model);
void sv_roster_give_back(sv_roster *roster, sv_model *model);

sv_model_state sv_roster_state(sv_roster *roster, const sv_model *model);

void sv_roster_load_wanted(sv_roster *roster, el_stop stop);
void sv_roster_unload_idle(sv_roster *roster);

#endif
