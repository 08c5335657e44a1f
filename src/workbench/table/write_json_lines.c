/* JSON Lines: an object on each line. */
#include <math.h>

#include "base/number.h"
#include "workbench/table/writer_format.h"

static void begin_row(tb_writer *w, const tb_row *row)
{
    const el_json *record = row->record;
    el_put(&w->text, "{");
    for (size_t i = 0; i < record->count; i++)
        el_put_member_json(&w->text, w->keys ? w->keys[i] : el_json_key(record, i),
                           el_json_value(record, i));
}

static void add_name(tb_writer *w, el_str name)
{
    el_put_json_key(&w->text, name);
}

static void add_text(tb_writer *w, el_str text)
{
    if (text.data)
        el_put_json_string(&w->text, text);
    else
        el_put(&w->text, "null");
}

static void add_number(tb_writer *w, double number)
{
    if (isnan(number))
        el_put(&w->text, "null");
    else
        el_put_double(&w->text, number);
}

static void end_row(tb_writer *w)
{
    el_put(&w->text, "}\n");
}

const tb_writer_format tb_json_lines_writer = {
    .is_json = true,
    .recognise = tb_is_named_json_lines,
    .begin_row = begin_row,
    .add_name = add_name,
    .add_text = add_text,
    .add_number = add_number,
    .end_row = end_row,
};
