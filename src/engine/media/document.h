/* The pages of a PDF or of a TIFF, as images. */
#ifndef EL_MEDIA_DOCUMENT_H
#define EL_MEDIA_DOCUMENT_H

#include "engine/media/medium.h"

enum { EL_MAX_PAGES = 100 };

/* A longer document is refused. Release the *count pages even after a failure. */
bool el_read_pages(el_medium *pages[EL_MAX_PAGES], size_t *count, el_medium *document, el_stop stop,
                   el_error *err);

#endif
