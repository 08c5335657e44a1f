#include "workbench/table/foreign.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"

#define SAVE_AS "open it in a spreadsheet, and save it as .xlsx or CSV"
#define EXPORT "export it as CSV or JSON Lines"
#define UNPACK "unpack it, or use gzip"

typedef struct {
    const char *start;
    tb_foreign_format format;
} signature;

const tb_foreign_format *tb_binary_format_of(el_str start)
{
    static const signature known[] = {
        {"\xD0\xCF\x11\xE0",
         {"an old Office file, or one with a password", SAVE_AS " without one"}},
        {"PK\x03\x04", {"a zip archive or an Office document", UNPACK}},
        {"PAR1\x15", {"a Parquet file", EXPORT}},
        {"ARROW1", {"an Arrow or Feather file", EXPORT}},
        {"Obj\x01", {"an Avro file", EXPORT}},
        {"SQLite format 3", {"an SQLite database", EXPORT}},
        {"\x80\x04\x95", {"a Python pickle", EXPORT}},
        {"\x80\x05\x95", {"a Python pickle", EXPORT}},
        {"\x1F\x8B", {"gzip data", "unpack it"}},
        {"\x28\xB5\x2F\xFD", {"Zstandard data", UNPACK}},
        {"BZh91AY&SY", {"bzip2 data", UNPACK}},
        {"\xFD\x37zXZ", {"xz data", UNPACK}},
        {"7z\xBC\xAF", {"a 7-Zip archive", UNPACK}},
        {"Rar!\x1A", {"a RAR archive", UNPACK}},
        {"%PDF-", {"a PDF document", "give its folder, or use `eligo ask --image`"}}};
    static const tb_foreign_format tar = {"a tar archive", "unpack it"};
    for (size_t i = 0; i < EL_COUNT(known); i++)
        if (el_str_starts(start, known[i].start))
            return &known[i].format;
    const bool is_tar =
        start.size > 262 && !start.data[99] && !memcmp(start.data + 257, "ustar", 5);
    return is_tar ? &tar : NULL;
}

static bool starts_nocase(el_str text, const char *start)
{
    return el_str_is_nocase((el_str){text.data, el_min(text.size, strlen(start))}, start);
}

const tb_foreign_format *tb_markup_of(el_str first_line)
{
    static const signature known[] = {{"<!doctype html", {"a web page (HTML)", SAVE_AS}},
                                      {"<html", {"a web page (HTML)", SAVE_AS}},
                                      {"<head", {"a web page (HTML)", SAVE_AS}},
                                      {"<meta ", {"a web page (HTML)", SAVE_AS}},
                                      {"<style", {"a web page (HTML)", SAVE_AS}},
                                      {"<table", {"a web page (HTML)", SAVE_AS}},
                                      {"MIME-Version:", {"mail or a web archive", SAVE_AS}},
                                      {"<?xml", {"XML", SAVE_AS}},
                                      {"{\\rtf", {"rich text (RTF)", "save it as plain text"}}};
    for (size_t i = 0; i < EL_COUNT(known); i++)
        if (starts_nocase(first_line, known[i].start))
            return &known[i].format;
    return NULL;
}

bool tb_is_encoded_mail(el_str text)
{
    static const char field[] = "Content-Transfer-Encoding:";
    size_t messages = 0;
    bool is_mail = false;
    for (el_str rest = text, previous = el_str_of(""); rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        is_mail |= starts_nocase(line, "From:") || starts_nocase(line, "MIME-Version:");
        messages += !previous.size && el_str_starts(line, "From ") && el_str_contains(line, ":");
        previous = line;
        if (!is_mail || !starts_nocase(line, field))
            continue;
        const el_str how =
            el_str_trim((el_str){line.data + strlen(field), line.size - strlen(field)});
        if (starts_nocase(how, "base64") || starts_nocase(how, "quoted-printable"))
            return true;
    }
    return is_mail && messages > 1 && el_str_starts(text, "From ");
}
