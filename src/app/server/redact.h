/* Keeping the server's folders and its back ends' addresses out of replies. Standard error and the
 * decision log get the whole text. */
#ifndef SV_REDACT_H
#define SV_REDACT_H

#include "app/server/catalogue.h"

typedef struct {
    char text[sizeof "remote-12345678"];
} sv_pseudonym;

/* The name itself, unless it is a URL, as that of a remote server which was given no other. The
 * result may point into *space. */
const char *sv_public_name(const char *name, sv_pseudonym *space);

/* Rewrites a message from a decider of `model`, or from a back end if that is NULL. */
void sv_redact(el_buffer *message, const sv_model *model);

#endif
