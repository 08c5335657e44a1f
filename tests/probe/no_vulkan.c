/* Named in LD_AUDIT, it keeps the dynamic linker from finding Vulkan's loader. */
#include <link.h>
#include <string.h>

unsigned int la_version(unsigned int version)
{
    return version;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): <link.h> declares it */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int stage)
{
    (void)cookie;
    return stage != LA_SER_ORIG && strstr(name, "libvulkan.so") ? NULL : (char *)name;
}
