#include "base/model_folder.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"

static const char marks[][24] = {"config.json", "adapter_config.json", EL_LAYA_CONFIG,
                                 EL_JULIA_CONFIG};

bool el_marks_model_folder(const char *relative)
{
    for (size_t i = 0; i < EL_COUNT(marks); i++)
        if (strcmp(relative, marks[i]) == 0)
            return true;
    return false;
}

bool el_is_model_folder(const char *folder)
{
    char path[4352];
    for (size_t i = 0; i < EL_COUNT(marks); i++)
        if (snprintf(path, sizeof path, "%s/%s", folder, marks[i]) < (int)sizeof path &&
            el_path_stat(path, NULL) == EL_PATH_FILE)
            return true;
    return false;
}
