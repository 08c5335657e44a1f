#include "workbench/table/folder_file.h"

#include <stdio.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/media/format.h"
#include "kit/common/state.h"
#include "workbench/table/foreign.h"

static bool is_among(el_str word, const char *list)
{
    for (el_str rest = el_str_of(list); rest.size;)
        if (el_str_equal_nocase(word, el_str_next(&rest, ',')))
            return true;
    return false;
}

/* Google Takeout writes a.jpg.json, or a.jpg.supplemental-metadata.json with that word cut short.
 */
static bool describes_medium(el_str name)
{
    char stem[256];
    if (!el_path_has_ending(name.data, ".json") || name.size >= sizeof stem)
        return false;
    snprintf(stem, sizeof stem, "%.*s", (int)(name.size - strlen(".json")), name.data);
    char *last = strrchr(stem, '.');
    if (last && !el_is_named_as_medium(stem)) {
        last[strcspn(last, "(")] = '\0'; /* as in a.jpg(1).json */
        if (el_str_starts(el_str_of(".supplemental-metadata"), last))
            *last = '\0';
    }
    return el_is_named_as_medium(stem);
}

tb_file_kind tb_file_kind_of(const char *relative)
{
    const el_str name = el_path_name(relative);
    const char *dot = strrchr(name.data, '.');
    const el_str ending = el_str_of(dot ? dot : "");
    for (el_str rest = el_str_of(relative); rest.size;) {
        const el_str part = el_str_next(&rest, '/');
        if (is_among(part, "@eaDir, .@__thumb, .thumbnails, Thumbs.db, ehthumbs.db"))
            return TB_THUMBNAIL;
        if (el_str_starts(part, ".") || el_str_starts(part, "~$") ||
            is_among(part, "__MACOSX, desktop.ini, $RECYCLE.BIN, #recycle, @Recycle, System Volume "
                           "Information"))
            return TB_HIDDEN_FILE;
    }
    if (is_among(ending, ".thm, .lrv, .lrf"))
        return TB_THUMBNAIL;
    const bool is_sidecar = is_among(ending, ".aae, .xmp, .pp3, .dop, .on1, .modd, .moff") ||
                            describes_medium(name) || el_str_ends(name, ":Zone.Identifier");
    return is_sidecar ? TB_SIDECAR : TB_OWN_FILE;
}

/* *is_medium is also true for a file that should be one and is not, so that it gets that error. */
static bool judge(bool *is_medium, el_str content, const char *path, el_error *err)
{
    const el_str start = {content.data, el_min(content.size, 512)};
    const tb_foreign_format *foreign = tb_binary_format_of(start);
    el_format format;
    *is_medium =
        content.size && (el_is_named_as_medium(path) || el_format_of(&format, content, err));
    if (*is_medium)
        return true;
    if (el_str_starts(start, "{\\rtf"))
        foreign = tb_markup_of(start);
    if (foreign)
        return el_fail_media(
            err,
            "%s: this is %s, and a folder's files are read as plain text, photos, PDFs or video",
            path, foreign->name);
    *is_medium = start.size && el_encoding_of(start).unit == 1 && memchr(start.data, 0, start.size);
    return *is_medium || !tb_is_encoded_mail(content) ||
           el_fail(err, ELIGO_ERR_REQUEST,
                   "%s: this is mail in base64 or quoted-printable, or a box of several messages, "
                   "which "
                   "a model cannot read; save each message as plain text",
                   path);
}

bool tb_read_folder_file(const el_json **state, bool *is_legacy, const char *path,
                         const char *encoding, el_arena *arena, el_error *err)
{
    el_text_file text = {.path = path, .encoding = encoding};
    el_file *file;
    bool is_medium;
    *state = NULL;
    if (!el_file_open(&file, path, err))
        return false;
    bool ok = judge(&is_medium, (el_str){(const char *)file->data, file->size}, path, err);
    el_file_close(file);
    ok = ok && (is_medium || el_read_state_file(state, &text, arena, err));
    *is_legacy = text.is_legacy;
    return ok;
}
