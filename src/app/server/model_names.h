/* The names that clients may use for a served model. */
#ifndef SV_MODEL_NAMES_H
#define SV_MODEL_NAMES_H

#include "app/server/catalogue.h"

/* Resolves a request's "model"; pass "" if it has none. NULL if no model matches. */
sv_model *sv_catalogue_find(const sv_catalogue *catalogue, el_str name);

/* The model with exactly that name or alias, or NULL. */
sv_model *sv_catalogue_named(const sv_catalogue *catalogue, el_str name);

/* "owner/name" for a path in Hugging Face's cache. NULL for any other, and when out of memory. */
const char *sv_repository_of(const char *path, el_arena *arena);

#endif
