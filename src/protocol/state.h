/* A request's state from plain text, where there is no JSON to parse. */
#ifndef EL_STATE_H
#define EL_STATE_H

#include "protocol/request.h"

/* These copy what they are given into the request. Text whose data is NULL is the state null. */
bool el_state_of_text(el_request *request, el_str text, el_error *err);
bool el_state_of_record(el_request *request, const char *const *names, const char *const *values,
                        size_t count, el_error *err);

#endif
