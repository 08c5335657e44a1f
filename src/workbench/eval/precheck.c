#include "workbench/eval/precheck.h"

/* The suite's cases as a run, without answers. */
static bool list_cases(ev_run *run, const ev_suite *suite, el_error *err)
{
    bool ok = true;
    *run = (ev_run){.name = suite->table.name, .rules = suite->rules};
    for (size_t i = 0; ok && i < suite->count; i++) {
        ev_task task;
        ok = ev_task_of(&task, suite, i, err) && ev_add_case(run, &task.result, err);
        ev_task_free(&task);
    }
    return ok;
}

static bool has_label(const ev_run *cases, el_str question, el_str option)
{
    for (const ev_case *c = cases->cases; c < cases->cases + cases->count; c++)
        for (const ev_answer *a = c->answers; a < c->answers + c->count; a++)
            if (ev_is_labelled(a) && tb_same_name(a->id, question) &&
                tb_same_name(a->options[ev_expected_option(a)], option))
                return true;
    return false;
}

static bool check_gates(const ev_gates *gates, const ev_run *cases, size_t orders, el_error *err)
{
    el_map groups = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < cases->count; i++)
        ok = el_map_add(&groups, cases->cases[i].group, i) != SIZE_MAX || el_fail_memory(err);
    for (size_t i = 0; ok && i < gates->count; i++) {
        const ev_gate *gate = &gates->gates[i];
        if (gate->group.data && el_map_get(&groups, gate->group) == SIZE_MAX)
            ok = el_config_file_fail(
                &gates->file,
                el_json_get(el_json_get(gates->file.root, "groups"), gate->group.data),
                "no case of %s is in the group \"%.*s\", so nobody could pass", cases->name,
                EL_SHOW(gate->group));
        else if (gate->option.data && !has_label(cases, gate->question, gate->option))
            ok = el_config_file_fail(
                &gates->file, el_json_get(gates->file.root, gate->name),
                "no case of %s expects \"%.*s\" for \"%.*s\", so nobody could pass", cases->name,
                EL_SHOW(gate->option), EL_SHOW(gate->question));
        else if (gate->score == EV_ORDER_CHANGES && orders < 2)
            ok = el_config_file_fail(&gates->file, el_json_get(gates->file.root, gate->name),
                                     "%s needs --orders, or nobody could pass", gate->name);
    }
    el_map_free(&groups);
    return ok;
}

bool ev_check_before_running(ev_run *cases, const ev_suite *suite, const ev_gates *gates,
                             size_t orders, const ev_run *saved, size_t saved_count, el_error *err)
{
    if (suite->source == EV_RESULTS)
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s holds results, and --cases needs cases",
                       suite->table.name);
    bool ok = list_cases(cases, suite, err) && check_gates(gates, cases, orders, err);
    for (size_t i = 0; ok && i < saved_count; i++) {
        const ev_case **pairs;
        ok = ev_pair(&pairs, &saved[i], cases, true, err);
        free(pairs);
    }
    return ok;
}
