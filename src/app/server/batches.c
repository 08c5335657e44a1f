/* Several requests in one call, in three forms:
 *
 *     {"requests": {name: request}}               ->  {"responses": {name: reply}}
 *     {"states": {name: request}}                 ->  {"states": {name: reply}}
 *     {"states": [state], "questions": {...}}     ->  {"results": [reply]}
 *
 * If one of them fails, the call does. */
#include "app/server/decide.h"

enum { MAX_BYTES_PER_TOKEN = 8 };

typedef struct {
    sv_exchange *x;
    const char *member; /* the key of the list: "requests" or "states" */
    const el_json *list;
    const el_json *questions; /* for every state, or NULL */
    sv_entry *entries;
} batch;

static const el_json *item_of(const el_json *list, size_t i)
{
    return list->type == EL_JSON_OBJECT ? el_json_value(list, i) : &list->items[i];
}

static bool check_shape(const batch *b)
{
    static const char *const per_entry_keys[] = {"state",  "images", "videos",   "files",
                                                 "assets", "states", "questions"};
    sv_exchange *x = b->x;
    if (!el_json_is(b->list, EL_JSON_OBJECT) && !el_json_is(b->list, EL_JSON_ARRAY))
        return sv_fail_field(x, b->member, "must be an object of name: request, but got %s",
                             el_json_kind(b->list));
    if (!b->list->count || b->list->count > SV_MAX_ENTRIES)
        return sv_fail_field(x, b->member, "a batch has 1 to %d entries, but got %u",
                             SV_MAX_ENTRIES, b->list->count);
    for (size_t i = 0; i < EL_COUNT(per_entry_keys); i++) {
        const el_json *given = el_json_get(x->root, per_entry_keys[i]);
        if (given != b->list && given != b->questions && !el_json_is_nothing(given))
            return sv_fail_field(x, per_entry_keys[i],
                                 "cannot stand beside \"%s\"; give it in each entry", b->member);
    }
    return b->list->type == EL_JSON_ARRAY || sv_check_unique(x, b->list, b->member);
}

/* The library counts a batch's tokens once its requests are made and its model is loaded. A lower
 * bound is checked before either, and is all that bounds a remote server's: a token is taken to
 * cover at most MAX_BYTES_PER_TOKEN, and each prompt's template adds at least 32 tokens. */
static bool check_total_tokens(const batch *b)
{
    const size_t max_tokens = b->x->server->settings.max_tokens;
    size_t bytes = 0;
    for (size_t i = 0; i < b->list->count && bytes / MAX_BYTES_PER_TOKEN <= max_tokens; i++) {
        const el_json *item = item_of(b->list, i);
        const el_json *questions = b->questions ? b->questions : el_json_get(item, "questions");
        const size_t state =
            el_json_text_size(b->questions ? item : el_json_get(item, "state"), false);
        bytes += el_json_size(questions, EL_JSON_OBJECT) * (state + 32 * MAX_BYTES_PER_TOKEN) +
                 el_json_text_size(questions, false);
    }
    return bytes / MAX_BYTES_PER_TOKEN <= max_tokens ||
           sv_fail_over(b->x, SV_TOO_MANY_TOKENS, max_tokens,
                        "the batch's prompts have more than %zu tokens together; split it",
                        max_tokens);
}

/* The replies repeat the questions' ids and options for each state, and so does the log. */
static bool check_repetition(const batch *b)
{
    el_buffer json = {0};
    el_put_json(&json, b->questions, EL_JSON_AS_READ);
    const size_t each = json.size + sizeof(el_json) * sv_count_values(el_buffer_str(&json));
    const bool failed = json.failed;
    el_buffer_free(&json);
    if (failed)
        return sv_fail_memory(b->x);
    return each <= SV_MAX_BODY / b->list->count ||
           sv_fail_over(
               b->x, SV_TOO_LARGE, SV_MAX_BODY,
               "with the questions repeated for each state, the batch is over 48 MiB; split it");
}

static bool make_entries(batch *b)
{
    sv_exchange *x = b->x;
    b->entries = el_arena_new(&x->arena, b->list->count, sizeof *b->entries);
    for (size_t i = 0; b->entries && i < b->list->count; i++) {
        const char *number = el_arena_format(&x->arena, "%zu", i);
        const el_json *item = item_of(b->list, i);
        sv_entry *entry = &b->entries[i];
        el_buffer json = {0};
        if (!number)
            return sv_fail_memory(x);
        if (b->questions) {
            *entry = (sv_entry){.root = x->root, .state = item, .questions = b->questions};
        } else {
            entry->root = item;
            el_put_json(&json, item, EL_JSON_AS_READ);
            if (!sv_entry_of(entry, x, &json))
                return false;
        }
        entry->name = b->list->type == EL_JSON_OBJECT ? el_json_key(b->list, i) : el_str_of(number);
    }
    return b->entries || sv_fail_memory(x);
}

static void put_replies(const batch *b)
{
    const bool named = b->list->type == EL_JSON_OBJECT, states = *b->member == 's';
    el_buffer *out = &b->x->reply;
    const char *key = "responses";
    double tokens = 0;
    if (states)
        key = named ? "states" : "results";
    el_put(out, "{");
    el_put_member_text(out, "model", b->x->asked->name);
    el_putf(out, ",\"%s\":%s", key, named ? "{" : "[");
    for (const sv_entry *entry = b->entries; entry < b->entries + b->list->count; entry++) {
        if (named)
            el_put_json_key(out, entry->name);
        else
            el_put_json_comma(out);
        el_put_result(out, entry->result);
        tokens += eligo_result_measure(entry->result, ELIGO_INPUT_TOKENS);
    }
    el_putf(out, "%s,\"%s\":{\"input_tokens\":%.0f,\"output_tokens\":0}", named ? "}" : "]",
            states && !named ? "total_usage" : "usage", tokens);
    sv_end_reply(b->x);
}

bool sv_batch(sv_exchange *x)
{
    const bool states = el_json_get(x->root, "states") && !el_json_get(x->root, "requests");
    batch b = {.x = x, .member = states ? "states" : "requests"};
    b.list = el_json_get(x->root, b.member);
    if (states && b.list->type == EL_JSON_ARRAY) {
        b.questions = el_json_get(x->root, "questions");
        if (!b.questions)
            return sv_fail_field(x, "questions",
                                 "is missing; an array of states needs the questions for them all");
    }
    if (!check_shape(&b) || !check_total_tokens(&b) || (b.questions && !check_repetition(&b)) ||
        !make_entries(&b) || !sv_decide(x, b.entries, b.list->count))
        return false;
    put_replies(&b);
    for (size_t i = 0; i < b.list->count; i++)
        eligo_result_free(b.entries[i].result);
    return true;
}
