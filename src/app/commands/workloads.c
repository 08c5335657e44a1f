#include "app/commands/workloads.h"

#include <assert.h>
#include <string.h>

#include "base/number.h"
#include "kit/common/errors.h"

enum { MAX_PROMPT_TOKENS = 1 << 24, MAX_FRAMES = 8 };

static const char *const questions[] = {
    "{\"type\":\"choice\",\"instructions\":\"Which team should handle this?\",\"criteria\":{"
    "\"billing\":\"charges and refunds\",\"shipping\":\"late or lost parcels\",\"support\":"
    "\"anything else\"}}",
    "{\"type\":\"noul\",\"instructions\":\"Does this need an answer within the hour?\"}",
    "{\"type\":\"score\",\"instructions\":\"How upset is the writer?\",\"criteria\":[\"calm\","
    "\"annoyed\",\"angry\"]}",
    "{\"type\":\"noul\",\"instructions\":\"Is a refund requested?\"}",
    "{\"type\":\"choice\",\"instructions\":\"What is the language?\",\"criteria\":{\"English\":"
    "null,\"French\":null,\"German\":null,\"other\":null}}",
    "{\"type\":\"noul\",\"instructions\":\"Is an order number given?\"}",
    "{\"type\":\"score\",\"instructions\":\"How clear is the request?\",\"criteria\":[\"vague\","
    "\"fair\",\"precise\"]}",
    "{\"type\":\"noul\",\"instructions\":\"Has the writer been in touch before?\"}"};

bool cli_find_workload(cli_workload *workload, const char *name)
{
    static const cli_workload named[] = {
        {.name = "short", .prompt_tokens = 256, .questions = 1},
        {.name = "long", .prompt_tokens = 2048, .questions = 1},
        {.name = "five", .state_tokens = 300, .questions = 5},
        {.name = "one", .state_tokens = 1000, .questions = 1},
        {.name = "eight", .state_tokens = 1000, .questions = 8},
        {.name = "cached", .state_tokens = 1000, .questions = 1, .same_state = true},
        {.name = "chat", .state_tokens = 60, .questions = 1, .turns = 12},
        /* name, prompt_tokens, state_tokens, questions, same_state, turns, frames, new_frames, size
         */
        {"photo", 0, 8, 1, false, 0, 1, 1, 640, 480},
        {"photo-three", 0, 8, 3, false, 0, 1, 1, 640, 480},
        {"same-photo", 0, 8, 1, false, 0, 1, 0, 640, 480},
        {"large-photo", 0, 8, 1, false, 0, 1, 1, 1280, 1280},
        {"look", 0, 8, 1, false, 0, MAX_FRAMES, MAX_FRAMES, 640, 360},
        {"next-look", 0, 8, 1, false, 0, MAX_FRAMES, 2, 640, 360},
    };
    uint64_t tokens;
    for (size_t i = 0; i < EL_COUNT(named); i++) {
        *workload = named[i];
        if (strcmp(name, named[i].name) == 0)
            return true;
    }
    if (!el_parse_unsigned(el_str_of(name), &tokens) || !tokens || tokens > MAX_PROMPT_TOKENS)
        return false;
    *workload = (cli_workload){.name = name, .prompt_tokens = tokens, .questions = 1};
    return true;
}

/* Writes a string with a part of the seed's digits. Every digit is one token in these vocabularies,
 * and no token takes longer than another. */
static void put_digits(el_buffer *out, uint64_t seed, size_t first, size_t count)
{
    el_put(out, "\"");
    for (size_t i = first; i < first + count; i++) {
        const uint64_t position[] = {seed, i};
        el_put_char(out,
                    (char)('0' + (el_hash(EL_HASH_START, position, sizeof position) >> 20) % 10));
    }
    el_put(out, "\"");
}

static void put_messages(el_buffer *out, uint64_t seed, size_t count, size_t tokens_each)
{
    el_put(out, "[");
    for (size_t i = 0; i < count; i++) {
        el_putf(out, "%s{\"role\":\"%s\",\"content\":", i ? "," : "", i % 2 ? "assistant" : "user");
        put_digits(out, seed, i * tokens_each, tokens_each);
        el_put(out, "}");
    }
    el_put(out, "]");
}

void cli_put_workload(el_buffer *out, const cli_workload *workload, size_t state_tokens,
                      uint64_t seed, size_t turn)
{
    el_put(out, "{\"state\":");
    if (workload->turns)
        put_messages(out, seed, turn + 1, state_tokens);
    else
        put_digits(out, seed, 0, state_tokens);
    el_put(out, ",\"questions\":{");
    assert(workload->questions <= EL_COUNT(questions));
    for (size_t i = 0; i < workload->questions; i++)
        el_putf(out, "%s\"q%zu\":%s", i ? "," : "", i + 1, questions[i]);
    el_put(out, "}}");
}

bool cli_workload_is_cached(const cli_workload *workload)
{
    return workload->same_state || workload->turns || workload->new_frames < workload->frames;
}

uint8_t *cli_draw_workload(const cli_workload *w, uint64_t run)
{
    const size_t bytes = 3 * w->width * w->height;
    uint8_t *pixels = el_new(w->frames, bytes);
    for (size_t frame = 0; pixels && frame < w->frames; frame++) {
        const uint64_t number[] = {w->new_frames, run * w->new_frames + frame};
        uint64_t noise = el_hash(EL_HASH_START, number, sizeof number);
        for (size_t i = 0; i < bytes; i++) {
            noise = noise * 6364136223846793005u + 1;
            pixels[frame * bytes + i] = (uint8_t)(noise >> 56);
        }
    }
    return pixels;
}

bool cli_workload_medium(eligo_medium **medium, const cli_workload *w, const uint8_t *pixels,
                         el_error *err)
{
    assert(w->frames <= MAX_FRAMES);
    eligo_medium *frames[MAX_FRAMES] = {NULL};
    eligo_error *error = NULL;
    eligo_status status = ELIGO_OK;
    for (size_t i = 0; status == ELIGO_OK && i < w->frames; i++)
        status = eligo_medium_from_rgb(w->frames > 1 ? &frames[i] : medium,
                                       pixels + 3 * i * w->width * w->height, w->width, w->height,
                                       0, &error);
    if (status == ELIGO_OK && w->frames > 1)
        status = eligo_medium_from_frames(medium, frames, w->frames, 0, &error);
    for (size_t i = 0; i < MAX_FRAMES; i++)
        eligo_medium_free(frames[i]);
    return el_check(status, &error, err);
}
