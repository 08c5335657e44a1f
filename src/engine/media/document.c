#include "engine/media/document.h"

#include <stdio.h>
#include <string.h>

#include "base/media/ffmpeg.h"
#include "base/media/structure.h"
#include "base/number.h"

enum { MIN_SECONDS = 30, SECONDS_A_PAGE = 5, MAX_INFO_BYTES = 1 << 20 };

/* The pixels along a page's longer side, whatever its size: 171 dpi for A4. */
#define PAGE_SIDE "2000"

static bool refuse_length(const char *name, el_error *err)
{
    return el_fail_over(err, ELIGO_ERR_MEDIA, EL_MAX_PAGES,
                        "the %s has more than the limit of %d pages; split it", name, EL_MAX_PAGES);
}

static bool add_page(el_medium **pages, size_t *count, char *memory, size_t size, el_error *err)
{
    if (!memory)
        return el_fail_memory(err);
    if (!el_medium_of_file_bytes(&pages[*count], memory, size, err))
        return el_fail_in(err, "page %zu", *count + 1);
    *count += 1;
    return true;
}

/* ---- PDF, through Poppler's programs ---- */

static bool count_pages(uint64_t *count, el_capture run, el_error *err)
{
    const char *const words[] = {"pdfinfo", "-", NULL};
    el_buffer info = {0};
    run.words = words;
    run.max_bytes = MAX_INFO_BYTES;
    const bool ok = el_capture_output(&info, &run, err);
    *count = 0;
    /* The last such line counts, since the title comes before it and may hold anything. */
    for (el_str rest = el_buffer_str(&info); ok && rest.size;) {
        el_str line = el_str_next(&rest, '\n');
        if (el_str_is(el_str_next(&line, ':'), "Pages"))
            el_parse_unsigned(el_str_trim(line), count);
    }
    el_buffer_free(&info);
    return ok && (*count || el_fail_media(err, "the PDF has no pages")) &&
           (*count <= EL_MAX_PAGES || refuse_length("PDF", err));
}

static bool render(el_medium **pages, size_t *count, size_t wanted, el_capture run, el_error *err)
{
    char last[24];
    snprintf(last, sizeof last, "%zu", wanted);
    const char *const words[] = {"pdftoppm", "-png", "-cropbox", "-scale-to", PAGE_SIDE,
                                 "-l",       last,   "-",        NULL};
    el_buffer pngs = {0};
    run.words = words;
    run.seconds += SECONDS_A_PAGE * wanted;
    run.max_bytes = EL_MAX_MEDIUM_BYTES;
    bool ok = el_capture_output(&pngs, &run, err);
    for (el_str rest = el_buffer_str(&pngs); ok && *count < wanted;) {
        const el_str png = {rest.data, el_png_size(rest)};
        ok = (png.size || el_fail_media(err, "page %zu of the PDF cannot be drawn", *count + 1)) &&
             add_page(pages, count, el_copy(png), png.size, err);
        rest = (el_str){rest.data + png.size, rest.size - png.size};
    }
    el_buffer_free(&pngs);
    return ok;
}

static bool read_pdf(el_medium **pages, size_t *count, el_str file, el_stop stop, el_error *err)
{
    el_file *input;
    uint64_t wanted;
    if (!el_file_of_bytes(&input, file, err))
        return false;
    const el_capture run = {
        .input = input, .stop = stop, .seconds = MIN_SECONDS, .subject = "the PDF"};
    const bool ok = count_pages(&wanted, run, err) && render(pages, count, wanted, run, err);
    el_file_close(input);
    return ok;
}

/* ---- TIFF ---- */

static bool read_tiff(el_medium **pages, size_t *count, el_medium *tiff, el_error *err)
{
    el_tiff_page found[EL_MAX_PAGES + 1];
    size_t wanted;
    if (!el_tiff_pages(found, &wanted, EL_COUNT(found), tiff->bytes, err))
        return false;
    if (wanted > EL_MAX_PAGES)
        return refuse_length("TIFF", err);
    for (; *count < wanted; *count += 1)
        if (!el_medium_of_tiff_page(&pages[*count], tiff, &found[*count], err))
            return el_fail_in(err, "page %zu", *count + 1);
    return true;
}

bool el_read_pages(el_medium *pages[EL_MAX_PAGES], size_t *count, el_medium *document, el_stop stop,
                   el_error *err)
{
    *count = 0;
    return document->format == EL_PDF ? read_pdf(pages, count, document->bytes, stop, err)
                                      : read_tiff(pages, count, document, err);
}
