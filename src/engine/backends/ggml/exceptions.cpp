#include "engine/backends/ggml/exceptions.h"

#include <cstdio>
#include <exception>

bool gg_throws(void (*work)(void *context), void *context, char *what, size_t size)
{
    try {
        work(context);
        return false;
    } catch (const std::exception &thrown) {
        std::snprintf(what, size, "%s", thrown.what());
        return true;
    }
}
