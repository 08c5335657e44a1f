#include "workbench/table/layout.h"
#include "base/media/format.h"

#include <string.h>

enum { MAX_SHOWN_COLUMNS = 12 };

static bool count_occurrences(tb_layout *layout, const el_json *record)
{
    el_map counts = {0};
    el_buffer folded = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < record->count; i++) {
        el_buffer_cut(&folded, 0);
        tb_put_folded(&folded, el_json_key(record, i));
        size_t *count = el_map_at(&counts, el_buffer_str(&folded));
        ok = count && !folded.failed;
        if (ok) {
            *count = *count == SIZE_MAX ? 1 : *count + 1;
            layout->columns[i].occurrence = *count;
        }
    }
    el_buffer_free(&folded);
    el_map_free(&counts);
    return ok;
}

static bool link_twins(tb_layout *layout, const el_json *record)
{
    el_map later = {0};
    bool ok = true;
    for (size_t i = record->count; ok && i-- > 0;) {
        size_t *twin = el_map_at(&later, el_json_key(record, i));
        ok = twin != NULL;
        if (ok) {
            layout->columns[i].next_twin = *twin;
            *twin = i;
        }
    }
    el_map_free(&later);
    return ok;
}

/* A name stands for all columns that have it. A column that is named for both the state and media
 * belongs to the state too. */
static bool find_named(tb_layout *layout, const tb_row_mapping *mapping, const el_json *record)
{
    tb_name_index members = {0};
    const bool ok = tb_index_members(&members, record) && link_twins(layout, record);
    for (size_t i = mapping->count; ok && i-- > 0;) {
        layout->named[i] = tb_look_up(&members, mapping->columns[i]);
        for (size_t k = layout->named[i]; k != SIZE_MAX; k = layout->columns[k].next_twin)
            layout->columns[k].in_state = i < mapping->state_count;
    }
    const bool failed = !ok || members.folded.failed;
    tb_name_index_free(&members);
    return !failed;
}

bool tb_lay_out(tb_layout *layout, const tb_row_mapping *mapping, const el_json *record,
                el_arena *arena, el_error *err)
{
    tb_name_index *left_out = mapping->left_out;
    *layout = (tb_layout){.columns = el_arena_new(arena, record->count, sizeof *layout->columns),
                          .named = el_arena_new(arena, mapping->count, sizeof *layout->named)};
    if (!layout->columns || !layout->named)
        return el_fail_memory(err);
    for (size_t i = 0; !mapping->state_count && i < record->count; i++)
        layout->columns[i].in_state =
            !left_out || tb_look_up(left_out, el_json_key(record, i)) == SIZE_MAX;
    const bool ok = !(left_out && left_out->folded.failed) && count_occurrences(layout, record) &&
                    (!mapping->count || find_named(layout, mapping, record));
    return ok || el_fail_memory(err);
}

/* ---- In words ---- */

static bool names_a_medium(const el_json *value)
{
    return el_is_named_as_medium(el_json_str(value).data);
}

static void put_column(el_buffer *out, size_t *count, el_str name, const char *how)
{
    *count += 1;
    if (*count <= MAX_SHOWN_COLUMNS)
        el_putf(out, "%s\"%.*s\"%s", *count > 1 ? ", " : "", EL_SHOW(name), how);
}

static void list_columns(const tb_layout *layout, const tb_row_mapping *mapping,
                         const el_json *first, const wb_observer *observer)
{
    el_buffer list = {0};
    size_t count = 0;
    for (size_t i = 0; i < first->count; i++)
        if (layout->columns[i].in_state)
            put_column(&list, &count, el_json_key(first, i), "");
    for (size_t i = mapping->state_count; i < mapping->count; i++)
        put_column(&list, &count, mapping->columns[i], " as media");
    if (count > MAX_SHOWN_COLUMNS)
        el_putf(&list, " and %zu more", count - MAX_SHOWN_COLUMNS);
    if (count)
        wb_notice(observer, "the model reads the column%s %s%s", count > 1 ? "s" : "",
                  el_buffer_str(&list).data,
                  count > 1 && !mapping->state_count ? "; --columns names fewer" : "");
    el_buffer_free(&list);
}

bool tb_explain_layout(const tb_row_mapping *mapping, const el_json *first, bool always,
                       const wb_observer *observer, el_error *err)
{
    el_arena arena = {0};
    tb_layout layout;
    if (mapping->folder) {
        wb_notice(observer, "the model reads the files in %s that the column \"%s\" names",
                  mapping->folder, TB_FILE_COLUMN);
        return true;
    }
    const bool ok = tb_lay_out(&layout, mapping, first, &arena, err);
    if (ok && (always || (!mapping->state_count && first->count > 1)))
        list_columns(&layout, mapping, first, observer);
    for (size_t i = 0; ok && i < mapping->count; i++)
        if (layout.named[i] == SIZE_MAX)
            wb_notice(observer, "the first record has no \"%.*s\"", EL_SHOW(mapping->columns[i]));
    for (size_t i = 0; ok && mapping->count == mapping->state_count && i < first->count; i++)
        if (layout.columns[i].in_state && names_a_medium(el_json_value(first, i)))
            wb_notice(observer,
                      "the model reads \"%.*s\" as text; for it to see those files, give "
                      "--image-column or --video-column",
                      EL_SHOW(el_json_key(first, i)));
    el_arena_free(&arena);
    return ok;
}
