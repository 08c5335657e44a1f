#include "app/python/door.h"

#include "base/system.h"
#include "kit/common/errors.h"
#include "kit/common/notices.h"
#include "workbench/rules/rule.h"

typedef struct {
    eligo_notice_fn *notice;
    py_progress_fn *progress;
    const char *noun;
    bool is_stopped;
} listener;

static void on_notice(void *context, const char *message)
{
    ((listener *)context)->notice(NULL, message);
}

static void on_progress(void *context, uint64_t done, double share)
{
    listener *l = context;
    l->is_stopped |= l->progress(l->noun, done, share) != 0;
}

static void on_begin(void *context, const char *noun)
{
    ((listener *)context)->noun = noun;
}

static bool is_stopped(void *context)
{
    return ((listener *)context)->is_stopped;
}

const char *py_text(const py_call *call, const char *key)
{
    const el_json *value = el_json_get(call->settings, key);
    return el_json_is(value, EL_JSON_STRING) ? value->text : NULL;
}

static bool read_questions(py_call *call, el_error *err)
{
    const el_json *given = el_json_get(call->settings, "questions");
    eligo_questions **questions = &call->cases.mapping.question_set;
    el_buffer lines = {0};
    if (el_json_is_nothing(given))
        return true;
    if (!el_questions_of_json(questions, given, err))
        return false;
    el_put_question_notices(&lines, *questions);
    for (el_str rest = el_buffer_str(&lines); rest.size;) {
        const el_str line = el_str_next(&rest, '\n');
        wb_notice(&call->observer, "%.*s", (int)line.size, line.data);
    }
    el_buffer_free(&lines);
    return true;
}

/* These two are false when out of memory. */
static bool read_columns(tb_row_mapping *m, const el_json *settings, el_arena *arena)
{
    const el_json *state = el_json_get(settings, "columns");
    const el_json *media = el_json_get(settings, "media_columns");
    m->state_count = el_json_size(state, EL_JSON_ARRAY);
    m->count = m->state_count + el_json_size(media, EL_JSON_ARRAY);
    m->columns = el_arena_new(arena, m->count, sizeof *m->columns);
    for (size_t i = 0; m->columns && i < m->count; i++)
        m->columns[i] = el_json_str(i < m->state_count ? el_json_at(state, i)
                                                       : el_json_at(media, i - m->state_count));
    return m->columns != NULL;
}

static bool read_renamings(const ev_renaming **out, size_t *count, const el_json *object,
                           el_arena *arena)
{
    *count = el_json_size(object, EL_JSON_OBJECT);
    ev_renaming *all = el_arena_new(arena, *count, sizeof *all);
    for (size_t i = 0; all && i < *count; i++)
        all[i] = (ev_renaming){el_json_key(object, i), el_json_str(el_json_value(object, i))};
    *out = all;
    return all != NULL;
}

static bool read_cases(py_call *call, el_arena *arena, el_error *err)
{
    const el_json *s = call->settings;
    ev_suite_settings *cases = &call->cases;
    ev_label_mapping *m = &cases->label_mapping;
    cases->path = py_text(call, "input");
    cases->labels = py_text(call, "labels");
    cases->rules = py_text(call, "rules");
    cases->asks_log_again = true;
    m->tag_column = py_text(call, "tag_column");
    return ((read_columns(&cases->mapping, s, arena) &&
             read_renamings(&m->columns, &m->column_count, el_json_get(s, "label_columns"),
                            arena) &&
             read_renamings(&m->values, &m->value_count, el_json_get(s, "label_values"), arena)) ||
            el_fail_memory(err)) &&
           read_questions(call, err);
}

static bool read_options(eligo_options *options, const el_json *given, el_error *err)
{
    eligo_error *error = NULL;
    bool ok = options || el_fail_memory(err);
    for (size_t i = 0; ok && i < el_json_size(given, EL_JSON_OBJECT); i++)
        ok = el_check(eligo_options_set(options, el_json_key(given, i).data,
                                        el_json_str(el_json_value(given, i)).data, &error),
                      &error, err);
    return ok;
}

static bool run(py_call *call, const char *job, el_error *err)
{
    static bool (*const jobs[])(py_call *, el_error *) = {py_batch, py_learn, py_evaluate,
                                                          py_calibrate};
    size_t index;
    return el_is_listed(&index, "batch, learn, evaluate, calibrate", el_str_of(job))
               ? jobs[index](call, err)
               : el_fail(err, ELIGO_ERR_ARGUMENT, "there is no job \"%s\"", job);
}

eligo_status eligo_workbench_run(char **json, const char *job, const char *settings,
                                 eligo_decider *decider, const eligo_decider *base,
                                 eligo_notice_fn *notice, py_progress_fn *progress,
                                 eligo_error **error)
{
    listener l = {
        .notice = notice, .progress = progress, .noun = strcmp(job, "batch") ? "cases" : "rows"};
    eligo_options *options = eligo_options_new(NULL);
    py_call call = {.decider = decider,
                    .base = {.decider = base, .options = options},
                    .observer = {.notice = on_notice,
                                 .progress = on_progress,
                                 .begin = on_begin,
                                 .is_stopped = is_stopped,
                                 .context = &l}};
    el_arena arena = {0};
    el_error err;
    fenv_t host;
    *json = NULL;
    el_float_enter(&host);
    bool ok = el_json_parse(&call.settings, &arena, el_str_of(settings), ELIGO_ERR_ARGUMENT, &err);
    call.base.name = py_text(&call, "base");
    ok = ok && read_options(options, el_json_get(call.settings, "base_options"), &err) &&
         read_cases(&call, &arena, &err) && run(&call, job, &err) &&
         el_buffer_ok(&call.reply, &err) &&
         el_export_string(json, el_buffer_str(&call.reply), &err);
    el_float_leave(&host);
    eligo_questions_free(call.cases.mapping.question_set);
    eligo_options_free(options);
    el_buffer_free(&call.reply);
    el_arena_free(&arena);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}

eligo_status eligo_workbench_queue(char **json, const char *rules, const eligo_result *result,
                                   const char *state, eligo_error **error)
{
    rl_queues queues;
    const el_json *record;
    const char *queue = NULL;
    el_buffer out = {0};
    el_error err;
    *json = NULL;
    bool ok =
        rl_queues_parse(&queues, "the rules", el_str_of(rules), &err) &&
        el_json_parse(&record, &queues.file.arena, el_str_of(state), ELIGO_ERR_REQUEST, &err) &&
        rl_queue_of_result(&queue, &queues, result, record, &err);
    if (queue)
        el_put_json_string(&out, el_str_of(queue));
    else
        el_put(&out, "null");
    ok = ok && el_buffer_ok(&out, &err) && el_export_string(json, el_buffer_str(&out), &err);
    el_buffer_free(&out);
    rl_queues_close(&queues);
    return ok ? ELIGO_OK : el_export_error(&err, error);
}
