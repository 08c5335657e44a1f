#include "workbench/eval/gates.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

enum { VERSION = 1 };

/* In the order of ev_score. */
#define GROUP_GATES                                                                                \
    "min_accuracy, min_recall, min_coverage, max_errors_at_threshold, max_failed, max_forbidden, " \
    "max_destructive, "                                                                            \
    "max_missed_abstentions, max_ece, max_brier, max_log_loss, max_kl, max_level_error, "          \
    "max_highest_wrong, max_order_changes, max_p50_seconds, max_p95_seconds, max_input_tokens"
#define GATES GROUP_GATES ", max_peak_memory, max_device_memory"

static bool read_amount(double *limit, ev_score score, el_str text)
{
    static const struct {
        const char *name;
        double size;
    } bytes[] = {{"kB", 1e3},      {"MB", 1e6},      {"GB", 1e9}, {"KiB", 1 << 10},
                 {"MiB", 1 << 20}, {"GiB", 1 << 30}, {NULL}},
      times[] = {{"ms", 1e-3}, {"s", 1}, {NULL}};
    const size_t digits = strspn(text.data, "0123456789.%");
    const el_str unit = el_str_trim((el_str){text.data + digits, text.size - digits});
    if (!el_parse_real(limit, (el_str){text.data, digits}))
        return false;
    for (size_t i = 0; score >= EV_PEAK_MEMORY && bytes[i].name; i++) {
        if (el_str_is_nocase(unit, bytes[i].name)) {
            *limit *= bytes[i].size;
            return true;
        }
    }
    for (size_t i = 0; (score == EV_P50 || score == EV_P95) && times[i].name; i++) {
        if (el_str_is(unit, times[i].name)) {
            *limit *= times[i].size;
            return true;
        }
    }
    return !unit.size && (score < EV_PEAK_MEMORY || *limit >= 1e6);
}

static bool read_limit(const ev_gates *g, ev_gate *gate, const el_json *value)
{
    const bool share = ev_higher_is_better(gate->score) || gate->score == EV_ORDER_CHANGES ||
                       gate->score == EV_ECE || gate->score == EV_HIGHEST_WRONG;
    gate->limit = NAN;
    if (el_str_is(el_json_str(value), "incumbent"))
        return g->incumbent ||
               el_config_file_fail(&g->file, value,
                                   "no incumbent is named; add a line \"incumbent: NAME\"");
    const bool number = el_json_double(value, &gate->limit) &&
                        gate->limit >= (gate->score >= EV_PEAK_MEMORY ? 1e6 : 0);
    const char *expected = "a number";
    if (gate->score >= EV_PEAK_MEMORY)
        expected = "a size such as 20 GB";
    else if (share)
        expected = "a share such as 0.9 or 90%";
    return ((number || read_amount(&gate->limit, gate->score, el_json_str(value))) &&
            (!share || gate->limit <= 1)) ||
           el_config_file_fail(&g->file, value, "%s takes %s, or \"incumbent\"", gate->name,
                               expected);
}

/* As in "min_recall: {urgent: {yes: 90%}}". */
static bool read_recalls(ev_gates *g, const char *name, const el_json *questions)
{
    for (size_t i = 0; i < questions->count; i++) {
        const el_json *options = el_json_value(questions, i);
        if (!el_json_is(options, EL_JSON_OBJECT))
            return el_config_file_fail(&g->file, options,
                                       "%s takes a share, or one for each option of a question, as "
                                       "in {urgent: {yes: 90%%}}",
                                       name);
        for (size_t k = 0; k < options->count; k++) {
            ev_gate *gate = &g->gates[g->count++];
            *gate = (ev_gate){.name = name,
                              .score = EV_LOWEST_RECALL,
                              .question = el_json_key(questions, i),
                              .option = el_json_key(options, k)};
            if (!read_limit(g, gate, el_json_value(options, k)))
                return false;
        }
    }
    return true;
}

static size_t count_recalls(const el_json *questions)
{
    size_t count = 0;
    for (size_t i = 0; i < el_json_size(questions, EL_JSON_OBJECT); i++)
        count += el_json_size(el_json_value(questions, i), EL_JSON_OBJECT);
    return count;
}

static bool read_some(ev_gates *g, const el_json *object, el_str group)
{
    size_t score;
    for (size_t i = 0; i < el_json_size(object, EL_JSON_OBJECT); i++) {
        if (!el_is_listed(&score, GATES, el_json_key(object, i)))
            continue;
        const el_json *value = el_json_value(object, i);
        if (!group.data && value == el_json_get(object, "min_recall") &&
            el_json_size(value, EL_JSON_OBJECT)) {
            if (!read_recalls(g, el_json_key(object, i).data, value))
                return false;
            continue;
        }
        ev_gate *gate = &g->gates[g->count++];
        *gate = (ev_gate){
            .name = el_json_key(object, i).data, .score = (ev_score)score, .group = group};
        if (!read_limit(g, gate, value))
            return false;
    }
    return true;
}

bool ev_gates_read(ev_gates *g, const char *path, el_error *err)
{
    el_config_file *config = &g->file;
    if (!el_config_file_open(config, path, err))
        return false;
    const el_json *groups = el_json_get(config->root, "groups");
    const size_t count = el_json_size(groups, EL_JSON_OBJECT);
    g->gates = el_config_file_new(
        config, (count + 1) * EV_SCORES + count_recalls(el_json_get(config->root, "min_recall")),
        sizeof *g->gates);
    bool ok = g->gates && el_check_version(config, config->root, VERSION) &&
              el_expect_keys(config, config->root, "the file",
                             GATES ", groups, incumbent, threshold, significance, version") &&
              el_expect(config, groups, EL_JSON_OBJECT, "groups") &&
              el_take_text(config, config->root, "incumbent", &g->incumbent) &&
              el_take_number(config, config->root, "threshold", 0, 1, &g->threshold) &&
              el_take_number(config, config->root, "significance", 0, 1, &g->significance) &&
              read_some(g, config->root, (el_str){0});
    for (size_t i = 0; ok && i < count; i++)
        ok = el_expect_keys(config, el_json_value(groups, i), el_json_key(groups, i).data,
                            GROUP_GATES) &&
             read_some(g, el_json_value(groups, i), el_json_key(groups, i));
    return ok;
}

void ev_gates_free(ev_gates *g)
{
    el_config_file_close(&g->file);
}

bool ev_refuse_incumbent(const ev_gates *g, const char *example)
{
    return el_config_file_fail(
        &g->file, el_json_get(g->file.root, "incumbent"),
        "the incumbent \"%.100s\" is none of the candidates, such as \"%.100s\"", g->incumbent,
        example);
}
