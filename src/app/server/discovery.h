/* The routes by which clients learn about the server. */
#ifndef SV_DISCOVERY_H
#define SV_DISCOVERY_H

#include "app/server/exchange.h"

bool sv_health(sv_exchange *x);
bool sv_alive(sv_exchange *x);
bool sv_list_models(sv_exchange *x);
bool sv_props(sv_exchange *x);
bool sv_report_metrics(sv_exchange *x);

#endif
