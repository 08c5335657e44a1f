/* eligo route */
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/router/routing.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/errors.h"
#include "protocol/reply.h"
#include "workbench/table/names.h"

static const cli_flag flags[] = {
    {"message", CLI_ONE_VALUE, "TEXT", "a user's message, in place of a file"}, {NULL}};

typedef struct {
    cli_session session;
    rt_routes routes;
    eligo_runtime *runtime;
    eligo_decider **deciders; /* by question; questions that share a decider use the first slot */
} dry_run;

static eligo_decider **decider_slot(const dry_run *t, const char *name)
{
    size_t i = 0;
    while (strcmp(t->routes.signals[i].decider, name) != 0)
        i++;
    return &t->deciders[i];
}

static bool open_deciders(dry_run *t, el_error *err)
{
    eligo_error *error = NULL;
    t->deciders = el_new(t->routes.question_set.question_count, sizeof(eligo_decider *));
    bool ok = (t->deciders || el_fail_memory(err)) &&
              el_check(eligo_runtime_open(&t->runtime, t->session.options, &error), &error, err);
    for (size_t i = 0; ok && i < t->routes.question_set.question_count; i++) {
        const rt_signal *s = &t->routes.signals[i];
        if (t->routes.used[i] && !*decider_slot(t, s->decider))
            ok = el_check(eligo_decider_open_on(decider_slot(t, s->decider), t->runtime,
                                                t->session.hub, s->decider, t->session.options,
                                                &error),
                          &error, err);
    }
    return ok;
}

static bool ask(void *context, const char *decider, eligo_request *request, eligo_result **result,
                el_error *err)
{
    if (eligo_decider_run(*decider_slot(context, decider), &request, 1, result) == ELIGO_OK)
        return true;
    return el_fail_as(err, eligo_result_error(*result));
}

static void put_signal(el_buffer *out, const rt_routing *r, size_t i)
{
    const el_question *q = &r->routes->question_set.questions[i];
    const double *p = r->answers[i];
    el_put_json_key(out, q->id);
    el_put(out, "{");
    el_put_member_text(out, "decider", r->routes->signals[i].decider);
    el_put_member_number(out, "seconds", r->seconds[i]);
    el_put_member_number(out, "timeout", r->routes->signals[i].timeout);
    if (!p) {
        el_put_member_text(out, "unknown", r->faults[i]);
        el_put(out, "}");
        return;
    }
    el_put_member_str(out, "answer", tb_option_name(q, el_winner(p, q->option_count)));
    el_put_member_number(out, "probability", p[el_winner(p, q->option_count)]);
    if (q->type != ELIGO_CHOICE)
        el_put_member_number(out, el_question_type_name(q->type),
                             el_expected_level(p, q->option_count));
    el_put(out, "}");
}

static void put_routing(el_buffer *out, const rt_routing *r)
{
    static const char *const truths[] = {"false", "unknown", "true"};
    el_put(out, "{\"signals\":{");
    for (size_t i = 0; i < r->routes->question_set.question_count; i++)
        if (r->answers[i] || r->faults[i])
            put_signal(out, r, i);
    el_put(out, "},\"routes\":{");
    for (size_t i = 0; i < r->routes->route_count; i++)
        el_put_member_text(out, r->routes->routes[i].name, truths[r->truths[i]]);
    el_put(out, "},\"route\":");
    if (r->route)
        el_put_json_string(out, el_str_of(r->route->name));
    el_put(out, r->route ? ",\"backends\":[" : "null,\"backends\":[");
    for (size_t i = 0; !r->refused && i < r->order_count; i++) {
        el_put_json_comma(out);
        el_put_json_string(out, el_str_of(r->order[i]->name));
    }
    el_put(out, "]");
    el_put_member_flag(out, "input_cut", r->cut);
    el_put(out, "}");
}

static void put_signal_row(el_buffer *rows, el_str name, const el_json *s)
{
    const el_json *answer = el_json_get(s, "answer");
    cli_put_shown(rows, name, 32);
    el_put(rows, "\t");
    cli_put_value(rows, answer ? answer : el_json_get(s, "unknown"), answer ? 32 : 80);
    if (answer)
        el_putf(rows, "\t%.1f%%", 100 * el_member_number(s, "probability"));
    el_putf(rows, "%s\t%.0f ms\t", answer ? "" : "\tunknown",
            1000 * el_member_number(s, "seconds"));
    if (el_json_get(s, "score"))
        el_putf(rows, "score %.2f ", el_member_number(s, "score"));
    el_put(rows, el_member_number(s, "seconds") > el_member_number(s, "timeout")
                     ? "(over its timeout, so the server would not wait)\n"
                     : "\n");
}

static void view(el_buffer *out, const el_json *result, const void *context)
{
    const el_json *signals = el_json_get(result, "signals"),
                  *routes = el_json_get(result, "routes"),
                  *backends = el_json_get(result, "backends");
    el_buffer rows = {0};
    (void)context;
    for (size_t i = 0; i < signals->count; i++)
        put_signal_row(&rows, el_json_key(signals, i), el_json_value(signals, i));
    cli_put_columns(out, &rows, "llrrl");
    el_put(out, signals->count ? "\n" : "");
    for (size_t i = 0; i < routes->count; i++) {
        el_put(&rows,
               el_str_is(el_json_key(routes, i), el_member_text(result, "route")) ? "> " : "  ");
        cli_put_shown(&rows, el_json_key(routes, i), 40);
        el_putf(&rows, "\t%s\n", el_json_value(routes, i)->text);
    }
    cli_put_columns(out, &rows, "ll");
    if (!backends->count)
        el_put(out, "\nThe request is refused");
    else if (*el_member_text(result, "route"))
        el_put(out, "\nIt goes to ");
    else
        el_put(out, "\nNo route matches, so it goes to ");
    for (size_t i = 0; i < backends->count; i++) {
        el_put(out, i ? ", or else " : "");
        cli_put_value(out, &backends->items[i], 40);
    }
    el_put(out, el_json_truthy(el_json_get(result, "input_cut"))
                    ? ". The decider saw only the conversation's start and end.\n"
                    : ".\n");
}

static bool read_chat(const el_json **chat, const cli_args *args, el_arena *arena, el_error *err)
{
    const char *message = cli_value(args, "message");
    el_buffer text = {0};
    eligo_error *error = NULL;
    char *json = NULL;
    el_put(&text, "{\"messages\":[{\"role\":\"user\"");
    el_put_member_text(&text, "content", message ? message : "");
    el_put(&text, "}]}");
    const bool ok =
        (!message != !args->word_count ||
         el_fail(err, ELIGO_ERR_ARGUMENT,
                 "give either a chat request's file, - for standard input, or --message TEXT")) &&
        el_buffer_ok(&text, err) &&
        (message || el_check(eligo_read_document(&json, *args->words, &error), &error, err) ||
         el_fail_input(err)) &&
        el_json_parse(chat, arena, el_str_of(json ? json : text.data), ELIGO_ERR_REQUEST, err);
    eligo_string_free(json);
    el_buffer_free(&text);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    dry_run t = {0};
    rt_routing routing = {.routes = &t.routes, .ask = ask, .context = &t, .ignore_timeouts = true};
    el_buffer json = {0};
    const el_json *chat;
    bool ok =
        cli_session_begin(&t.session, args, NULL, err) &&
        rt_routes_read(&t.routes, &t.session.config, t.session.model, err) &&
        (t.routes.backend_count ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "give --config, with a file that has a \"router\"")) &&
        read_chat(&chat, args, &routing.arena, err) && open_deciders(&t, err) &&
        rt_route_chat(&routing, chat, err);
    if (ok)
        put_routing(&json, &routing);
    ok = ok && el_buffer_ok(&json, err) && cli_print(args, json.data, view, NULL, err);
    for (size_t i = 0; t.deciders && i < t.routes.question_set.question_count; i++)
        eligo_decider_close(t.deciders[i]);
    free(t.deciders);
    eligo_runtime_close(t.runtime);
    el_buffer_free(&json);
    el_arena_free(&routing.arena);
    rt_routes_free(&t.routes);
    cli_session_end(&t.session);
    return ok;
}

const cli_command cli_route = {
    .name = "route",
    .summary = "Show where the router would send a chat, and why",
    .usage = "--config FILE [CHAT.json | - | --message TEXT]",
    .details =
        "It asks the deciders, and no back end. `eligo serve --config FILE` runs the router.\n\n"
        "  eligo route --config router.yaml --message \"Can I deduct my home office?\"\n",
    .flags = {flags, cli_model_flags, cli_option_flags},
    .max_words = 1,
    .run = run};
