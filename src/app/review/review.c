/* eligo review */
#include "app/review/review.h"

#include <math.h>
#include <openssl/rand.h>

#include "app/commands/ask_request.h"
#include "app/commands/commands.h"
#include "app/commands/rules_flag.h"
#include "app/commands/table_flags.h"
#include "app/server/listening.h"
#include "app/terminal/interrupt.h"
#include "app/terminal/output.h"
#include "base/encoding.h"
#include "base/process.h"
#include "base/store.h"
#include "base/system.h"
#include "kit/common/errors.h"

enum { DEFAULT_PORT = 9932, KEY_BYTES = 16, MAX_RULES_BYTES = 16 << 20 };

static const cli_flag flags[] = {
    {"project", CLI_ONE_VALUE, "FILE",
     "that keeps the work; by default the input's name, as NAME.review"},
    {"host", CLI_ONE_VALUE, "HOST", "127.0.0.1 by default; any other needs a key, or gets one"},
    {"port", CLI_ONE_VALUE, "N", "9932 by default; 0 picks a free one"},
    {"no-open", CLI_SWITCH, "", "do not open a browser"},
    {"api-key-file", CLI_ONE_VALUE, "FILE", "keys that the page must send; or set ELIGO_API_KEY"},
    {"allowed-hosts", CLI_ONE_VALUE, "NAME[,NAME]", "names by which a proxy reaches it"},
    {"ssl-cert-file", CLI_ONE_VALUE, "FILE", "serve HTTPS, with this PEM certificate"},
    {"ssl-key-file", CLI_ONE_VALUE, "FILE", "and this key"},
    {NULL}};

typedef struct {
    const cli_args *args;
    const char *input, *project;
    cli_session session;
    tb_row_mapping mapping;
    rv_review review;
    sv_server server;
    sv_site site;
    char key[2 * KEY_BYTES + 1]; /* that it made, or empty */
    el_arena arena;
} reviewing;

/* ---- The project ---- */

static bool name_files(reviewing *r, el_error *err)
{
    const char *given = r->args->word_count ? *r->args->words : NULL;
    const bool is_project = given && pj_is_project(given);
    r->input = is_project ? NULL : given;
    r->project = is_project ? given : cli_value(r->args, "project");
    if (is_project && cli_value(r->args, "project"))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "%s is a project itself, so --project has no use",
                       given);
    if (r->input && !el_path_is_regular(r->input) && el_path_stat(r->input, NULL) != EL_PATH_FOLDER)
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s: there is no such file or folder, and a pipe will not do", r->input);
    if (!r->project) {
        const char *real = r->input ? el_path_real(r->input, &r->arena) : NULL;
        const el_str name = el_path_name(real ? real : "eligo");
        const size_t stem = name.size ? 1 + strcspn(name.data + 1, ".") : 0;
        r->project =
            el_arena_format(&r->arena, "%.*s" PJ_ENDING, (int)el_min(stem, name.size), name.data);
    }
    const char *absolute = r->project ? el_path_absolute(r->project, &r->arena) : NULL;
    r->review.worker.folder = absolute ? el_arena_format(&r->arena, "%s.files", absolute) : NULL;
    uint64_t size = 0;
    if (!r->review.worker.folder)
        return el_fail_memory(err);
    el_path_stat(r->project, &size);
    return !size || pj_is_project(r->project) ||
           el_fail(err, ELIGO_ERR_ARGUMENT,
                   "%s is no project, and is left as it is; --project names another file",
                   r->project);
}

static bool has_reading_flags(const cli_args *args)
{
    for (const cli_flag *flag = cli_table_flags; flag->name; flag++)
        if (cli_value(args, flag->name) && !el_str_contains(el_str_of(flag->name), "column"))
            return true;
    return false;
}

/* A project that was found by its name alone may be another folder's. */
static bool take_in(reviewing *r, const pj_input *old, el_error *err)
{
    const wb_observer observer = {.notice = rv_notice, .context = &r->review.worker};
    const bool is_same = old->path && r->input && el_is_same_file(old->path, r->input);
    const char *old_real = old->path ? el_path_real(old->path, &r->arena) : NULL;
    const char *real = r->input ? el_path_real(r->input, &r->arena) : NULL;
    uint64_t added;
    if (!r->input)
        return true;
    if (old_real && real && !is_same && strcmp(old_real, real) != 0 &&
        !cli_value(r->args, "project"))
        return el_fail(err, ELIGO_ERR_ARGUMENT,
                       "%s is the project of %s; give --project, with a new name or with that one "
                       "to add these rows",
                       r->project, old->path);
    const tb_reading reading = has_reading_flags(r->args) ? r->mapping.reading : old->reading;
    if (!pj_take_in(&added, r->review.database, r->input, reading, &observer, err))
        return el_fail_input(err);
    cli_say("%s has %llu new rows", r->project, (unsigned long long)added);
    return true;
}

/* ---- A version from the flags ---- */

static const el_json *list_of(const el_str *names, size_t count, const el_json *header,
                              el_arena *arena)
{
    tb_name_index index = {0};
    size_t capacity = 1;
    for (size_t i = 0; i < count; i++)
        capacity += names[i].size + 1;
    el_json *list =
        tb_index_members(&index, header) ? el_arena_new(arena, capacity, sizeof *list) : NULL;
    if (list)
        *list = (el_json){.type = EL_JSON_ARRAY, .items = list + 1};
    for (size_t i = 0; list && i < count; i++) {
        for (el_str rest = names[i]; list && rest.size;) {
            const el_json *name = el_json_new_string(arena, tb_take_name(&rest, &index));
            if (name)
                list[1 + list->count++] = *name;
            else
                list = NULL;
        }
    }
    tb_name_index_free(&index);
    return list;
}

/* The questions that the flags give, or else for a new project those of a log's first request. */
static bool read_questions(pj_recipe *recipe, reviewing *r, const pj_version *current,
                           el_error *err)
{
    pj_database *d = r->review.database;
    eligo_error *error = NULL;
    char *json = NULL;
    if (!r->mapping.question_set && !current->id && current->input.kind == PJ_LOG) {
        pj_begin(d, false);
        pj_statement *s = pj_query(d, "SELECT record FROM rows", "");
        const el_json *first = pj_step(d, s) ? pj_json(d, s, 0, &r->arena) : NULL;
        if (!pj_end(d, true, err) ||
            (first &&
             !el_questions_of_json(&r->mapping.question_set,
                                   el_json_get(el_json_get(first, "request"), "questions"), err)))
            return false;
        recipe->model = NULL;
        recipe->note = "As it was logged";
    }
    if (!r->mapping.question_set)
        return true;
    if (!el_check(eligo_questions_json(r->mapping.question_set, &json, &error), &error, err))
        return false;
    recipe->questions = el_arena_copy(&r->arena, el_str_of(json));
    eligo_string_free(json);
    return recipe->questions || el_fail_memory(err);
}

static bool read_recipe(pj_recipe *recipe, reviewing *r, const pj_version *current, el_error *err)
{
    const tb_row_mapping *m = &r->mapping;
    el_text_file rules = {.path = cli_value(r->args, "rules")};
    el_buffer text = {0};
    *recipe = current->id
                  ? current->recipe
                  : (pj_recipe){.model = r->review.default_model, .act = NAN, .unsure = NAN};
    recipe->note = "From the command line";
    recipe->heads = (el_str){0};
    recipe->calibration = NULL;
    bool ok =
        read_questions(recipe, r, current, err) &&
        (!rules.path || el_read_text(&text, &rules, MAX_RULES_BYTES, err) || el_fail_input(err));
    if (cli_value(r->args, "model") || (!recipe->model && cli_has_questions(r->args)))
        recipe->model = r->review.default_model;
    if (ok && rules.path) {
        recipe->rules = el_arena_copy(&r->arena, el_buffer_str(&text));
        ok = recipe->rules || el_fail_memory(err);
    }
    el_buffer_free(&text);
    if (!ok || !m->count)
        return ok && (current->id || rv_guess_columns(recipe, r->review.database, m->question_set,
                                                      &r->arena, err));
    recipe->columns = list_of(m->columns, m->state_count, current->input.header, &r->arena);
    recipe->media = list_of(m->columns + m->state_count, m->count - m->state_count,
                            current->input.header, &r->arena);
    return (recipe->columns && recipe->media) || el_fail_memory(err);
}

/* The same command line again adds nothing, however far the project has come since. */
static bool add_version(reviewing *r, el_error *err)
{
    pj_database *d = r->review.database;
    pj_version current;
    pj_recipe recipe;
    bool is_known = false;
    bool ok =
        pj_load_version(&current, d, PJ_CURRENT, err) && read_recipe(&recipe, r, &current, err);
    if (ok && recipe.questions && current.input.path) {
        pj_begin(d, false);
        is_known = pj_number(
            d,
            "SELECT 1 FROM versions WHERE (NOT ?1 OR questions = ?2) AND (NOT ?3 OR model = ?4)"
            " AND (NOT ?5 OR rules = ?6)",
            "ititit", (int64_t)cli_has_questions(r->args), recipe.questions,
            (int64_t)(cli_value(r->args, "model") != NULL), recipe.model,
            (int64_t)(cli_value(r->args, "rules") != NULL), recipe.rules);
        ok = pj_end(d, true, err) && (is_known || (pj_inherit(&recipe, &current, err) &&
                                                   pj_add_version(&(int64_t){0}, d, &recipe, err)));
        if (is_known)
            cli_say_ignored(r->args, "columns, image-column, video-column",
                            "the project has its own; the page changes them");
    } else if (ok) {
        static const char reason[] = "there are no questions or no rows yet; the page takes those";
        cli_say_all_ignored(r->args, cli_question_flags, reason);
        cli_say_ignored(r->args, "rules, columns, image-column, video-column", reason);
    }
    pj_version_free(&current);
    return ok;
}

static bool open_project(reviewing *r, el_error *err)
{
    pj_version v = {0};
    const char *model = r->session.model;
    r->review.default_model =
        el_path_stat(model, NULL) == EL_PATH_MISSING ||
                el_json_get(el_json_get(r->session.config.root, "deciders"), model)
            ? model
            : el_path_absolute(model, &r->arena);
    const bool ok = (r->review.default_model || el_fail_memory(err)) &&
                    el_make_parents(r->project, err) &&
                    pj_open(&r->review.database, r->project, true, err) &&
                    pj_load_version(&v, r->review.database, PJ_CURRENT, err) &&
                    take_in(r, &v.input, err) && add_version(r, err);
    pj_version_free(&v);
    r->review.worker.database = r->review.database;
    return ok;
}

/* ---- The server ---- */

static bool is_loopback(el_str host)
{
    return el_str_is(host, "localhost") || el_str_is(host, "::1") || el_str_is(host, "[::1]") ||
           el_is_loopback_number(host);
}

static bool make_key_if_needed(reviewing *r, el_error *err)
{
    unsigned char random[KEY_BYTES];
    el_digest digest;
    if (r->server.access.key_count || is_loopback(el_str_of(r->server.settings.hosts)))
        return true;
    if (RAND_bytes(random, sizeof random) != 1)
        return el_fail(err, ELIGO_ERR_INTERNAL, "the system gives no random numbers");
    if (!el_digest_of(&digest, el_str_of(""), (el_str){(const char *)random, sizeof random}, err))
        return false;
    el_digest_hex(r->key, &digest, KEY_BYTES);
    return sv_add_key(&r->server.access, el_str_of(r->key), err);
}

/* The program may stay for as long as the browser does, so it is left to run beside the server. */
static el_process *open_browser(const char *url)
{
#if defined(_WIN32)
    const char *const words[] = {"explorer", url, NULL};
#elif defined(__APPLE__)
    const char *const words[] = {"open", url, NULL};
#else
    const char *const words[] = {"setsid", "-f", "xdg-open", url, NULL};
#endif
    el_process *process = NULL;
    el_process_start(&process, &(el_command){.words = words, .own_group = true}, &(el_error){0});
    return process;
}

static bool serve(reviewing *r, el_error *err)
{
    sv_listening listening;
    el_process *browser = NULL;
    rv_make_site(&r->site, &r->review);
    r->server.site = &r->site;
    bool ok =
        sv_start_listening(&listening, &r->server, err) && rv_start_worker(&r->review.worker, err);
    /* What follows '#' is never sent, so no log on the way has the key. */
    const char *url =
        !ok ? NULL
            : el_arena_format(&r->arena, "http%s://%s/%s%s", r->server.settings.key_pem ? "s" : "",
                              listening.listeners->socket.name, *r->key ? "#key=" : "", r->key);
    ok = ok && (url || el_fail_memory(err));
    if (ok) {
        cli_catch_interrupts();
        r->server.phase = SV_READY;
        cli_say("ready: open %s to review. The work is saved in %s as you go, and Ctrl-C stops",
                url, r->project);
        if (!cli_value(r->args, "no-open") && !*r->key)
            browser = open_browser(url);
        while (!cli_interrupted())
            el_sleep(0.1);
    }
    sv_stop_listening(&listening);
    el_process_close(browser);
    return ok;
}

static bool run(const cli_args *args, el_error *err)
{
    reviewing *r = el_new(1, sizeof *r);
    if (!r)
        return el_fail_memory(err);
    r->args = args;
    r->review.worker.session = &r->session;
    el_lock_init(&r->review.worker.lock);
    cli_say_ignored(args, "json", "the page shows the results");
    cli_say_ignored(args, "confidence", "the page shows probabilities");
    bool ok = (!cli_value(args, "calibration") ||
               el_fail(err, ELIGO_ERR_ARGUMENT,
                       "the page certifies a threshold itself, so leave out --calibration")) &&
              cli_session_begin(&r->session, args, NULL, err) &&
              cli_read_row_mapping(&r->mapping, args, err) &&
              sv_read_settings(&r->server.settings, args, &r->arena, err) &&
              sv_access_read(&r->server.access, args, &r->arena, err) && make_key_if_needed(r, err);
    if (!cli_value(args, "port"))
        r->server.settings.port = DEFAULT_PORT;
    ok = ok && name_files(r, err) && open_project(r, err) && serve(r, err);
    rv_stop_worker(&r->review.worker);
    el_lock_destroy(&r->review.worker.lock);
    pj_close(r->review.database);
    sv_access_free(&r->server.access);
    cli_row_mapping_free(&r->mapping);
    cli_session_end(&r->session);
    el_arena_free(&r->arena);
    free(r);
    return ok;
}

const cli_command cli_review = {
    .name = "review",
    .summary = "Sort, correct and improve in the browser",
    .usage = "[INPUT] [-m MODEL] [--questions FILE] [--rules FILE]",
    .details =
        "The input is a table, a folder, a decision log or a project. With none, the page asks "
        "for one, and\nhas a sample to try.\n\n"
        "  eligo review\n"
        "  eligo review tickets.csv --questions triage.yaml\n",
    .flags = {flags, cli_model_flags, cli_question_flags, cli_rules_flags, cli_table_flags,
              cli_option_flags},
    .max_words = 1,
    .run = run};
