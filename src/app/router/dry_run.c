/* eligo route */
#include "app/commands/commands.h"
#include "app/commands/session.h"
#include "app/router/routing.h"
#include "app/router/unused_flags.h"
#include "app/terminal/columns.h"
#include "app/terminal/output.h"
#include "kit/common/describe.h"
#include "kit/common/document.h"
#include "kit/common/errors.h"
#include "protocol/reply.h"

static const cli_flag flags[] = {
    {"message", CLI_ONE_VALUE, "TEXT", "a user's message, in place of a file"}, {NULL}};

static const char *const truths[] = {"false", "unknown", "true"};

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
    t->deciders = el_new(eligo_questions_count(t->routes.question_set), sizeof(eligo_decider *));
    bool ok = (t->deciders || el_fail_memory(err)) &&
              el_check(eligo_runtime_open(&t->runtime, t->session.options, &error), &error, err);
    for (size_t i = 0; ok && i < eligo_questions_count(t->routes.question_set); i++) {
        const rt_signal *s = &t->routes.signals[i];
        if (t->routes.used[i] && !*decider_slot(t, s->decider))
            ok = el_check(eligo_decider_open_on(decider_slot(t, s->decider), t->runtime,
                                                t->session.hub, s->decider, t->session.options,
                                                &error),
                          &error, err);
    }
    return ok;
}

static bool say_unused_flags(dry_run *t, const cli_args *args, el_error *err)
{
    rt_traits traits = {0};
    bool asks_default = false;
    for (size_t i = 0; i < eligo_questions_count(t->routes.question_set); i++) {
        el_description d;
        if (!t->deciders[i])
            continue;
        if (!el_description_of_decider(&d, t->deciders[i], &t->session.arena, err))
            return false;
        rt_add_traits(&traits, &d, args);
        asks_default |= strcmp(t->routes.signals[i].decider, t->session.model) == 0;
    }
    rt_say_unused_flags(args, traits, traits);
    if (!traits.local && !traits.remote)
        cli_say_ignored(args, "model, calibration", "no decider is asked");
    else if (!asks_default)
        cli_say_ignored(args, "model", "the configuration names the signals' deciders");
    return true;
}

static bool ask(void *context, const char *name, eligo_request *request, eligo_result **result,
                el_error *err)
{
    eligo_decider *decider = *decider_slot(context, name);
    const char *caveat = eligo_decider_caveat(decider, eligo_request_question_set(request));
    if (caveat)
        cli_say("%s", caveat);
    if (eligo_decider_run(decider, &request, 1, result) != ELIGO_OK)
        return el_fail_as(err, eligo_result_error(*result));
    if (eligo_result_fallback(*result))
        cli_say("a stage of %s failed: %s", name, eligo_result_fallback(*result));
    return true;
}

static void put_signal(el_buffer *out, const rt_routing *r, size_t i)
{
    const el_question_ref q = el_question_at(r->routes->question_set, i);
    const double *p = r->answers[i];
    el_put_json_key(out, q.id);
    el_put(out, "{");
    el_put_member_text(out, "decider", r->routes->signals[i].decider);
    el_put_member_number(out, "seconds", r->seconds[i]);
    el_put_member_number(out, "timeout", r->routes->signals[i].timeout);
    if (!p) {
        el_put_member_text(out, "unknown", r->faults[i]);
        el_put(out, "}");
        return;
    }
    el_put_member_str(out, "answer", el_option_name(&q, el_winner(p, q.option_count)));
    el_put_member_number(out, "probability", p[el_winner(p, q.option_count)]);
    if (q.type != ELIGO_CHOICE)
        el_put_member_number(out, el_question_type_name(q.type),
                             el_expected_level(p, q.option_count));
    el_put(out, "}");
}

static void put_routing_json(el_buffer *out, const rt_routing *r)
{
    el_put(out, "{\"signals\":{");
    for (size_t i = 0; i < eligo_questions_count(r->routes->question_set); i++)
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
    el_put(out, "}\n");
}

static void put_signal_row(el_buffer *rows, const rt_routing *r, size_t i)
{
    const el_question_ref q = el_question_at(r->routes->question_set, i);
    const double *p = r->answers[i];
    cli_put_shown(rows, q.id, 32);
    el_put(rows, "\t");
    if (p) {
        const size_t winner = el_winner(p, q.option_count);
        cli_put_shown(rows, el_option_name(&q, winner), 32);
        el_putf(rows, "\t%.1f%%", 100 * p[winner]);
    } else {
        cli_put_shown(rows, el_str_of(r->faults[i]), 80);
        el_put(rows, "\tunknown");
    }
    el_putf(rows, "\t%.0f ms\t", 1000 * r->seconds[i]);
    if (p && q.type == ELIGO_SCORE)
        el_putf(rows, "score %.2f ", el_expected_level(p, q.option_count));
    el_put(rows, r->seconds[i] > r->routes->signals[i].timeout
                     ? "(over its timeout, so the server would not wait)\n"
                     : "\n");
}

static void put_routing_text(el_buffer *out, const rt_routing *r)
{
    el_buffer rows = {0};
    for (size_t i = 0; i < eligo_questions_count(r->routes->question_set); i++)
        if (r->answers[i] || r->faults[i])
            put_signal_row(&rows, r, i);
    const bool any_signal = rows.size;
    cli_put_columns(out, &rows, "llrrl");
    el_put(out, any_signal ? "\n" : "");
    for (size_t i = 0; i < r->routes->route_count; i++) {
        el_put(&rows, r->route == &r->routes->routes[i] ? "> " : "  ");
        cli_put_shown(&rows, el_str_of(r->routes->routes[i].name), 40);
        el_putf(&rows, "\t%s\n", truths[r->truths[i]]);
    }
    cli_put_columns(out, &rows, "ll");
    if (r->refused)
        el_put(out, "\nThe request is refused");
    else
        el_put(out, r->route ? "\nIt goes to " : "\nNo route matches, so it goes to ");
    for (size_t i = 0; !r->refused && i < r->order_count; i++) {
        el_put(out, i ? ", or else " : "");
        cli_put_shown(out, el_str_of(r->order[i]->name), 40);
    }
    el_put(out, r->cut ? ". The decider saw only the conversation's start and end.\n" : ".\n");
}

static bool read_chat(const el_json **chat, const cli_args *args, el_arena *arena, el_error *err)
{
    const char *message = cli_value(args, "message");
    if (!message == !args->word_count)
        return el_fail(
            err, ELIGO_ERR_ARGUMENT,
            "give either a chat request's file, - for standard input, or --message TEXT");
    if (!message)
        return el_read_document(chat, NULL, &(el_text_file){.path = *args->words}, arena, err) ||
               el_fail_input(err);
    const el_json fields[] = {el_json_of_text("role"), el_json_of_text("user"),
                              el_json_of_text("content"), el_json_of_text(message)};
    const el_json only = el_json_of_members(fields, 2);
    const el_json members[] = {el_json_of_text("messages"),
                               {.type = EL_JSON_ARRAY, .count = 1, .items = &only}};
    const el_json root = el_json_of_members(members, 1);
    return el_json_copy(chat, &root, arena) || el_fail_memory(err);
}

static bool run(const cli_args *args, el_error *err)
{
    dry_run t = {0};
    rt_routing routing = {.routes = &t.routes, .ask = ask, .context = &t, .ignore_timeouts = true};
    el_buffer text = {0};
    const el_json *chat;
    bool ok =
        cli_session_begin(&t.session, args, NULL, err) &&
        rt_routes_read(&t.routes, &t.session.config, t.session.model, err) &&
        (t.routes.backend_count ||
         el_fail(err, ELIGO_ERR_ARGUMENT, "give --config, with a file that has a \"router\"")) &&
        read_chat(&chat, args, &routing.arena, err) && open_deciders(&t, err) &&
        say_unused_flags(&t, args, err) && rt_route_chat(&routing, chat, err);
    if (ok && cli_wants_json(args))
        put_routing_json(&text, &routing);
    else if (ok)
        put_routing_text(&text, &routing);
    ok = ok && cli_print_text(stdout, &text, err);
    rt_routing_free(&routing);
    for (size_t i = 0; t.deciders && i < eligo_questions_count(t.routes.question_set); i++)
        eligo_decider_close(t.deciders[i]);
    free(t.deciders);
    eligo_runtime_close(t.runtime);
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
