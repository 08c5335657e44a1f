/* Text tables and gzip. The size chooses the flags, so that each is tried. */
#include "fuzz_rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tb_reading readings[8] = {[4] = {.no_header = true, .sample = 2},
                                           [5] = {.quotes = TB_BACKSLASH_QUOTES, .header_row = 2},
                                           [6] = {.encoding = "gbk"},
                                           [7] = {.encoding = "utf-16le", .sheet = "a"}};
    require_rows((el_str){(const char *)data, size}, readings[size % EL_COUNT(readings)]);
    return 0;
}
