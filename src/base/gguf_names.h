/* Parses the names of GGUF files, such as "mmproj-vllm-d3-lite-Q8_0.gguf". */
#ifndef EL_GGUF_NAMES_H
#define EL_GGUF_NAMES_H

#include "base/utf8.h"

/* A path's last component without ".gguf" and a shard suffix such as "-00001-of-00002". */
el_str el_path_model_name(const char *path);

bool el_path_is_projector(const char *path);

/* Scores a file as the vision projector (mmproj) for the GGUF file `model`; higher is better. The
 * score is 0 unless the file is a projector whose name has that model's name, or no model's. Models
 * of one size have vision towers of one shape, so another model's projector would load and give
 * wrong answers. */
int el_projector_fit(const char *path, const char *model);

#endif
