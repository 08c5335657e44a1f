/* Embeddings as floats in the host's memory, which both back ends use. */
#ifndef EL_EMBEDDING_H
#define EL_EMBEDDING_H

#include "engine/backends/backend.h"
#include "engine/weights/backbone.h"

/* Zeroed. NULL when out of memory. */
el_embedding *el_embedding_new(size_t tokens, size_t width);
float *el_embedding_rows(const el_embedding *embedding);

/* The row that enters the backbone for a span's i-th token, which stands at `position`. */
bool el_embed(float *row, const el_backbone *backbone, const el_span *span, size_t i,
              size_t position, el_error *err);

#endif
