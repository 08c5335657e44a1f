/* Text in an encoding that the user has named, through iconv. */
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "base/encoding.h"

struct el_converter {
    iconv_t iconv;
    el_buffer pending; /* the start of a character that the next piece completes */
};

bool el_converter_open(el_converter **out, const char *encoding, el_error *err)
{
    el_converter *c = el_new(1, sizeof *c);
    *out = NULL;
    if (!c)
        return el_fail_memory(err);
    /* To iconv, "" is the locale's encoding, and a suffix such as //IGNORE drops bytes. */
    const bool is_name = *encoding && !strchr(encoding, '/');
    if (is_name)
        c->iconv = iconv_open("UTF-8", encoding);
    if (is_name && (intptr_t)c->iconv != -1) {
        *out = c;
        return true;
    }
    free(c);
    return el_fail(err, ELIGO_ERR_ARGUMENT,
                   "there is no encoding \"%.100s\"; give a name that `iconv -l` lists, such as "
                   "utf-8, windows-1251, gbk or shift_jis",
                   encoding);
}

void el_converter_add(el_converter *c, el_buffer *out, el_str bytes)
{
    el_put_str(&c->pending, bytes);
    char *from = c->pending.data;
    size_t left = c->pending.size;
    for (bool is_done = false; !is_done;) {
        char block[32768], *to = block;
        size_t room = sizeof block;
        /* Without input, iconv gives up a letter that it held back for a possible accent. */
        const bool flushes = !left && !bytes.size;
        const bool stopped = (left || flushes) && iconv(c->iconv, flushes ? NULL : &from, &left,
                                                        &to, &room) == (size_t)-1;
        const int cause = stopped ? errno : 0;
        el_put_str(out, (el_str){block, sizeof block - room});
        is_done = flushes || (bytes.size && (!cause || cause == EINVAL));
        if (!is_done && cause && cause != E2BIG && left) {
            el_put_char(out, '\xFF');
            from++;
            left--;
        }
    }
    if (left)
        memmove(c->pending.data, from, left);
    el_buffer_cut(&c->pending, left);
    out->failed |= c->pending.failed;
}

void el_converter_close(el_converter *c)
{
    if (!c)
        return;
    iconv_close(c->iconv);
    el_buffer_free(&c->pending);
    free(c);
}
