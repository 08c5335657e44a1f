/* Refuses a lazy run whose queues could differ from an eager one's, and says where it gains
 * nothing. */
#ifndef BT_LAZY_H
#define BT_LAZY_H

#include "protocol/description.h"
#include "workbench/batch/columns.h"
#include "workbench/observer.h"

/* All that can be checked before a model loads. */
bool bt_check_lazy_settings(const bt_columns *columns, const wb_observer *observer, el_error *err);

bool bt_check_lazy_decider(const el_description *decider, const wb_observer *observer,
                           el_error *err);

#endif
