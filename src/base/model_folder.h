/* Telling a model's folder from any other. */
#ifndef EL_MODEL_FOLDER_H
#define EL_MODEL_FOLDER_H

#include <stdbool.h>

#define EL_LAYA_CONFIG "rl_agent_config.json"
#define EL_JULIA_CONFIG "julia_config.json"

/* Whether this file, such as config.json, shows that the folder it is in holds a model. */
bool el_marks_model_folder(const char *relative);

/* Whether the folder has such a file. */
bool el_is_model_folder(const char *folder);

#endif
