/* What the commands of the same names do, with settings that Python has checked. */
#include <math.h>

#include "app/python/door.h"
#include "base/store.h"
#include "kit/common/orders.h"
#include "workbench/batch/batch.h"
#include "workbench/eval/asking.h"
#include "workbench/eval/calibration.h"
#include "workbench/eval/report.h"
#include "workbench/learn/learn.h"

static double number_or(const py_call *call, const char *key, double otherwise)
{
    const double number = el_member_number_or_nan(call->settings, key);
    return isnan(number) ? otherwise : number;
}

static bool flag(const py_call *call, const char *key)
{
    return el_json_truthy(el_json_get(call->settings, key));
}

bool py_batch(py_call *call, el_error *err)
{
    const bt_settings settings = {
        .input = call->cases.path,
        .output = py_text(call, "output"),
        .mapping = call->cases.mapping,
        .all_probabilities = flag(call, "probabilities"),
        .act = number_or(call, "act", -1),
        .unsure = number_or(call, "unsure", -1),
        .rules = py_text(call, "rules"),
        .lazy = flag(call, "lazy"),
        .agree = {.promise = {.share = number_or(call, "agree", 0),
                              .confidence = number_or(call, "confidence", AG_DEFAULT_CONFIDENCE)},
                  .seed = (uint64_t)number_or(call, "seed", 1),
                  .student = &call->base,
                  .keep = py_text(call, "keep_student")}};
    bt_batch *batch;
    bt_summary summary;
    const bool ok = bt_open(&batch, &settings, call->observer, err) &&
                    bt_run(&summary, batch, call->decider, err);
    if (ok)
        bt_put_summary(&call->reply, &summary);
    bt_close(batch);
    return ok;
}

bool py_learn(py_call *call, el_error *err)
{
    const char *output = py_text(call, "output");
    ev_suite suite = {0};
    ln_syllabus syllabus = {0};
    ln_outcome outcome = {0};
    call->cases.is_for_learning = true;
    const bool ok =
        ln_check_output(output, err) && ev_suite_open(&suite, &call->cases, call->observer, err) &&
        ln_syllabus_of(&syllabus, &suite, err) &&
        ln_learn(&outcome, &syllabus, call->base, (uint64_t)number_or(call, "seed", 1), err) &&
        ln_save(output, &outcome.learned, err);
    if (ok)
        ln_put_outcome(&call->reply, &outcome, output);
    ln_outcome_free(&outcome);
    ln_syllabus_free(&syllabus);
    ev_suite_close(&suite);
    return ok;
}

static bool ask_suite(ev_run *run, const py_call *call, const ev_suite *suite, el_error *err)
{
    const ev_asking_settings settings = {
        .decider = call->decider,
        .orders = (size_t)number_or(call, "orders", 1),
        .saving = {.output = py_text(call, "output"), .resume = flag(call, "resume")}};
    if (settings.orders > EL_MAX_ORDERS)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "orders is at most %d", EL_MAX_ORDERS);
    if (suite->source == EV_RESULTS)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s holds results, and no cases",
                       suite->table.name);
    if (!ev_ask_suite(run, suite, settings, err))
        return false;
    if (run->outage.status)
        *err = run->outage;
    return !run->outage.status;
}

bool py_evaluate(py_call *call, el_error *err)
{
    const char *mistakes = py_text(call, "mistakes");
    ev_suite suite = {0};
    ev_run run = {0};
    ev_report report = {0};
    const bool ok =
        (!mistakes || ev_check_mistakes_path(mistakes, err)) &&
        ev_suite_open(&suite, &call->cases, call->observer, err) &&
        ask_suite(&run, call, &suite, err) && ev_warn_about_cases(&run, &call->observer, err) &&
        ev_report_make(&report, &run, number_or(call, "threshold", ev_threshold_of(&run)), err) &&
        (!mistakes || ev_save_mistakes(mistakes, &run, &call->observer, err));
    if (ok)
        ev_put_report(&call->reply, &report);
    ev_report_free(&report);
    ev_run_free(&run);
    ev_suite_close(&suite);
    return ok;
}

bool py_calibrate(py_call *call, el_error *err)
{
    const char *output = py_text(call, "output");
    const ev_calibration_settings settings = {
        .wants_threshold = flag(call, "max_error"),
        .max_error = number_or(call, "max_error", 0),
        .confidence = number_or(call, "confidence", EV_DEFAULT_CONFIDENCE)};
    ev_run run = {0};
    ev_calibration calibration = {0};
    const bool ok = ev_read_file(&run, call->cases.path, err) &&
                    ev_warn_about_cases(&run, &call->observer, err) &&
                    ev_calibrate(&calibration, &run, &settings, &call->observer, err);
    if (ok) {
        ev_put_calibration(&call->reply, &calibration);
        el_put(&call->reply, "\n");
    }
    ev_calibration_free(&calibration);
    ev_run_free(&run);
    return ok && el_buffer_ok(&call->reply, err) &&
           (!output || (el_make_parents(output, err) &&
                        el_replace_text(output, el_buffer_str(&call->reply), err)));
}
