/* A batch's summary as JSON. */
#include <math.h>

#include "base/system.h"
#include "workbench/batch/batch.h"

double bt_rows_per_second(const bt_summary *s)
{
    return (double)(s->rows - s->resumed_rows) / s->seconds;
}

static void put_agreement(el_buffer *out, const bt_summary *s)
{
    const ag_agreement *a = s->agreement;
    const ag_certificate *c = &a->conclusion.certificate;
    el_put(out, ",\"agreement\":{");
    el_put_member_double(out, "share", a->settings.promise.share);
    el_put_member_double(out, "confidence", a->settings.promise.confidence);
    el_put_member_count(out, "student_rows", s->student_rows);
    el_put_member_count(out, "teacher_rows", s->teacher_rows);
    el_put_member_number(out, "threshold", a->conclusion.helps ? c->threshold : NAN);
    el_put_member_count(out, "examples", a->conclusion.examples);
    el_put_member_count(out, "sample", c->sample);
    el_put_member_count(out, "sample_losses", c->losses);
    el_put_member_number(out, "teacher_seconds_per_row",
                         a->teacher_pace > 0 ? a->teacher_pace : NAN);
    el_put(out, "}");
}

void bt_put_summary(el_buffer *out, const bt_summary *s)
{
    el_put(out, "{");
    el_put_member_count(out, "rows", s->rows);
    el_put_member_count(out, "failed", s->failed);
    el_put_member_count(out, "skipped_files", s->skipped_files);
    bt_put_savings(out, &s->savings);
    el_put_member_double(out, "seconds", s->seconds);
    el_put_member_double(out, "rows_per_second", bt_rows_per_second(s));
    el_put_member_count(out, "peak_memory_bytes", el_peak_memory());
    if (s->agreement)
        put_agreement(out, s);
    el_put(out, ",\"counts\":");
    bt_put_tally(out, s->tally);
    el_put(out, "}");
}
