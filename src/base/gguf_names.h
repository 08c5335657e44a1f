/* What the names of GGUF files say, as in "mmproj-vllm-d3-lite-Q8_0.gguf". */
#ifndef EL_GGUF_NAMES_H
#define EL_GGUF_NAMES_H

#include "base/utf8.h"

/* A path's last component without ".gguf" and a part number such as "-00001-of-00002". */
el_str el_path_model_name(const char *path);

bool el_path_is_projector(const char *path);

/* How well a file suits the model's GGUF file as its vision projector; higher is better. It is 0
 * unless it is a projector that is named after that model, or after none: models of one size have
 * towers of one shape, so another's would load, and be wrong. */
int el_projector_fit(const char *path, const char *model);

#endif
