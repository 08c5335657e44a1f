/* Files that the page sends and takes away. Those that it sends lie in the project's own folder. */
#include "app/review/review.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/store.h"
#include "kit/common/document.h"
#include "kit/common/errors.h"
#include "kit/common/learned.h"
#include "workbench/project/export.h"

/* NULL, with the error set, unless the name stays within the folder on every system. */
static const char *upload_path(sv_exchange *x, el_str name)
{
    bool is_safe = name.size && name.size < 1000 && el_utf8_valid_size(name) == name.size;
    for (size_t i = 0; is_safe && i < name.size; i++) {
        const char c = name.data[i];
        const bool starts = !i || name.data[i - 1] == '/';
        is_safe = (unsigned char)c >= ' ' && !strchr("\\:", c) && !(starts && strchr("./", c));
    }
    const char *folder = rv_review_of(x)->worker.folder;
    const char *path =
        el_arena_format(&x->arena, "%s/input/%.*s", folder, (int)name.size, name.data);
    const bool ok =
        (is_safe || el_fail(&x->error, ELIGO_ERR_REQUEST,
                            "\"%.*s\" cannot be a file's name here; rename it", EL_SHOW(name))) &&
        (path || el_fail_memory(&x->error)) && el_make_private_folder(folder, &x->error);
    return ok ? path : NULL;
}

/* A folder's file is known by its name, so another with that name would take over its label. A
 * table's rows are in the project, so it may be replaced. */
static bool check_free(sv_exchange *x, const char *path, el_str name)
{
    uint64_t hash = EL_HASH_START;
    if (!el_str_contains(name, "/") || el_path_stat(path, NULL) == EL_PATH_MISSING)
        return true;
    return el_hash_file(&hash, path, UINT64_MAX, &x->error) &&
           (hash == el_hash(EL_HASH_START, x->body.data, x->body.size) ||
            el_fail(&x->error, ELIGO_ERR_REQUEST,
                    "the project has another file named %s; rename this one",
                    el_path_name(path).data));
}

bool rv_upload(sv_exchange *x)
{
    const el_str name = sv_parameter(&x->match.parameters, "name");
    const char *path = upload_path(x, name);
    el_put(&x->reply, "{}");
    return rv_outcome(x, path && check_free(x, path, name) && el_make_parents(path, &x->error) &&
                             el_replace_text(path, el_buffer_str(&x->body), &x->error));
}

bool rv_use_upload(sv_exchange *x)
{
    const char *path = upload_path(x, el_json_str(el_json_get(x->root, "name")));
    el_put(&x->reply, "{}");
    return rv_outcome(x, path && rv_take_in(&rv_review_of(x)->worker, path, &x->error));
}

/* A name that no other request has. NULL on failure. */
static const char *scratch_path(sv_exchange *x, el_str ending)
{
    const char *folder = rv_review_of(x)->worker.folder;
    const char *path =
        el_arena_format(&x->arena, "%s/.%llu-%.*s", folder,
                        (unsigned long long)x->server->id_count++, (int)ending.size, ending.data);
    return (path || el_fail_memory(&x->error)) && el_make_private_folder(folder, &x->error) ? path
                                                                                            : NULL;
}

static bool put_questions(sv_exchange *x, el_text_file *file, el_buffer *text)
{
    eligo_questions *questions = NULL;
    eligo_error *error = NULL;
    const bool ok = el_read_document_text(text, file, &x->error) &&
                    el_check(eligo_questions_parse(&questions, text->data, text->size, &error),
                             &error, &x->error);
    el_put(&x->reply, "\"questions\":");
    rv_put_form(&x->reply, questions);
    eligo_questions_free(questions);
    return ok;
}

/* Reads a file of questions or of rules as the commands do. */
bool rv_read_document(sv_exchange *x)
{
    const bool is_questions = el_str_is(sv_parameter(&x->match.parameters, "kind"), "questions");
    el_text_file file = {.path = scratch_path(x, el_str_of("file"))};
    el_buffer text = {0};
    if (!file.path)
        return rv_outcome(x, false);
    el_put(&x->reply, "{");
    const bool ok = el_replace_text(file.path, el_buffer_str(&x->body), &x->error) &&
                    (is_questions ? put_questions(x, &file, &text)
                                  : el_read_text(&text, &file, SV_MAX_BODY, &x->error));
    el_put_member_str(&x->reply, "source", el_buffer_str(&text));
    el_put_member_flag(&x->reply, "is_legacy", file.is_legacy);
    el_put(&x->reply, "}");
    if (!ok && el_str_starts(el_str_of(x->error.message), file.path))
        el_error_set(&x->error, x->error.status, "the file%s",
                     x->error.message + strlen(file.path));
    el_remove(file.path, &(el_error){0});
    el_buffer_free(&text);
    return rv_outcome(x, ok);
}

static bool send_table(sv_exchange *x, el_str name, const pj_version *v)
{
    rv_review *r = rv_review_of(x);
    const wb_observer observer = {.notice = rv_notice, .context = &r->worker};
    const char *path = scratch_path(x, name);
    const bool ok = path &&
                    pj_export(path, el_str_starts(name, "sorted") ? PJ_SORTED : PJ_LABELS,
                              r->database, v, &observer, &x->error) &&
                    el_file_open_unmapped(&x->file, path, &x->error);
    if (path)
        el_remove(path, &(el_error){0});
    return ok;
}

static bool send_part(sv_exchange *x, el_str name, const pj_recipe *r)
{
    const struct {
        const char *name;
        el_str content;
    } parts[] = {{"questions.json", el_str_of(r->questions)},
                 {"rules.yaml", el_str_of(r->rules ? r->rules : "")},
                 {"heads" EL_LEARNED_ENDING, r->heads},
                 {"calibration.json", el_str_of(r->calibration ? r->calibration : "")}};
    for (size_t i = 0; i < EL_COUNT(parts); i++) {
        if (el_str_is(name, parts[i].name) && parts[i].content.size) {
            el_put_str(&x->reply, parts[i].content);
            return true;
        }
    }
    return sv_fail(x, SV_NO_ROUTE, "this version has no file \"%.*s\"", EL_SHOW(name));
}

bool rv_download(sv_exchange *x)
{
    const el_str name = sv_parameter(&x->match.parameters, "name");
    const bool is_table = el_is_listed(NULL, "sorted.csv, sorted.xlsx, labels.csv", name);
    pj_version v;
    const bool ok = pj_load_current(&v, rv_review_of(x)->database, &x->error) &&
                    (is_table ? send_table(x, name, &v) : send_part(x, name, &v.recipe));
    pj_version_free(&v);
    x->content_type = "application/octet-stream";
    return rv_outcome(x, ok);
}
