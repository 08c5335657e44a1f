/* Workbooks. The input is their parts between NULs, which are zipped here, since a changed archive
 * would seldom get past its checksums. */
#include <string.h>
#include <zip.h>

#include "fuzz_rows.h"
#include "workbench/workbook/number_format.h"

static void put_archive(el_buffer *out, el_str parts)
{
    static const char *const names[] = {"xl/worksheets/sheet1.xml",   "xl/styles.xml",
                                        "xl/sharedStrings.xml",       "xl/workbook.xml",
                                        "xl/_rels/workbook.xml.rels", "_rels/.rels"};
    zip_source_t *whole = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(whole, ZIP_TRUNCATE, NULL);
    char block[4096];
    zip_source_keep(whole);
    for (size_t i = 0; i < EL_COUNT(names); i++) {
        const el_str part = el_str_next(&parts, '\0');
        require(zip_file_add(zip, names[i], zip_source_buffer(zip, part.data, part.size, 0), 0) >=
                0);
        zip_set_file_compression(zip, i, ZIP_CM_STORE, 0);
    }
    require(zip_close(zip) == 0 && zip_source_open(whole) == 0);
    for (zip_int64_t got; (got = zip_source_read(whole, block, sizeof block)) > 0;)
        el_put_str(out, (el_str){block, (size_t)got});
    zip_source_close(whole);
    zip_source_free(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    el_buffer archive = {0}, shown = {0};
    put_archive(&archive, (el_str){(const char *)data, size});
    require_rows(el_buffer_str(&archive), (tb_reading){0});

    /* Its end is a number format too, which reaches that parser without valid XML around it. */
    const size_t tail = el_min(size, size % 32);
    char *format = el_copy((el_str){(const char *)data + size - tail, tail});
    const double values[] = {0, -0.5, 46082.587, 2958465.99999999, 1e14, -1e300};
    for (size_t i = 0; format && i < EL_COUNT(values); i++)
        xl_put_number(&shown, values[i], format);
    free(format);
    el_buffer_free(&shown);
    el_buffer_free(&archive);
    return 0;
}
