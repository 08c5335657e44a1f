#include "protocol/request.h"

#include "protocol/embedded.h"
#include "protocol/media_refs.h"

void el_request_set_questions(el_request *request, el_question_set *set)
{
    request->question_set = el_question_set_hold(set);
    request->questions = set->questions;
    request->question_count = set->count;
    request->option_count = set->option_count;
}

bool el_check_request_size(size_t bytes, el_error *err)
{
    return bytes <= EL_MAX_REQUEST_BYTES ||
           el_fail_over(err, ELIGO_ERR_TOO_LONG, EL_MAX_REQUEST_BYTES,
                        "the request has %zu bytes; the limit is 48 MiB", bytes);
}

static bool take_questions(el_request *request, const el_json *root, el_question_set *instead,
                           el_error *err)
{
    el_question_set *own = NULL;
    if (!instead && !el_question_set_read(&own, el_json_get(root, "questions"), err))
        return false;
    el_request_set_questions(request, instead ? instead : own);
    el_question_set_release(own);
    return true;
}

bool el_request_parse(el_request *request, el_str json, el_question_set *questions, bool has_media,
                      el_error *err)
{
    const el_json *root;
    *request = (el_request){0};
    if (!el_check_request_size(json.size, err) || !el_json_check_values(json, err) ||
        !el_json_parse(&root, &request->arena, json, ELIGO_ERR_REQUEST, err))
        return false;
    if (root->type != EL_JSON_OBJECT)
        return el_fail(err, ELIGO_ERR_REQUEST,
                       "a request is an object with \"state\" and \"questions\", but got %s",
                       el_json_kind(root));
    if (!el_check_unique(root, NULL, "request", err))
        return false;
    request->state = el_json_get(root, "state");
    if (!el_check_depth(request->state, NULL, "state", err) ||
        !take_questions(request, root, questions, err) || !el_read_media_refs(request, root, err) ||
        !el_read_assets(request, root, err) || !el_note_embedded_media(request, root, err))
        return false;
    return request->state || request->media_ref_count || has_media ||
           el_refuse(err, NULL, "state", "is missing; give text, any JSON value, or null");
}

void el_request_free(el_request *request)
{
    el_question_set_release(request->question_set);
    el_arena_free(&request->arena);
    free(request->media_refs);
    *request = (el_request){0};
}
