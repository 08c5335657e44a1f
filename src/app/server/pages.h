/* The files of src/app/web, which the build embeds in the program. */
#ifndef SV_PAGES_H
#define SV_PAGES_H

#include <stddef.h>

typedef struct {
    const char *name;
    const unsigned char *data;
    size_t size;
} sv_page;

/* Ends with a NULL name. */
extern const sv_page sv_pages[];

#endif
