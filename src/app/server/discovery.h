/* The routes by which clients learn about the server. */
#ifndef SV_DISCOVERY_H
#define SV_DISCOVERY_H

#include "app/server/exchange.h"

bool sv_health(sv_exchange *x);
bool sv_alive(sv_exchange *x);
bool sv_list_models(sv_exchange *x);
bool sv_retrieve_model(sv_exchange *x);
bool sv_props(sv_exchange *x);
bool sv_report_metrics(sv_exchange *x);

bool sv_ollama_list(sv_exchange *x);
bool sv_ollama_loaded(sv_exchange *x);
bool sv_ollama_show(sv_exchange *x);
bool sv_ollama_version(sv_exchange *x);

/* The parameter count of its layers and its embeddings. */
uint64_t sv_parameters_of(const el_description *d);

#endif
