#include "cli/workloads.h"

#include <string.h>

#include "base/number.h"

enum { LONGEST_PROMPT = 1 << 24 };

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
    static const cli_workload named[] = {{"short", 256, 0, 1},  {"long", 2048, 0, 1},
                                         {"five", 0, 300, 5},   {"one", 0, 1000, 1},
                                         {"eight", 0, 1000, 8}, {"cached", 0, 1000, 1, true}};
    uint64_t tokens;
    for (size_t i = 0; i < EL_COUNT(named); i++) {
        *workload = named[i];
        if (strcmp(name, named[i].name) == 0)
            return true;
    }
    if (!el_parse_unsigned(el_str_of(name), &tokens) || !tokens || tokens > LONGEST_PROMPT)
        return false;
    *workload = (cli_workload){name, tokens, 0, 1};
    return true;
}

void cli_put_workload(el_buffer *out, const cli_workload *workload, size_t state_tokens,
                      uint64_t seed)
{
    /* Every digit is one token in these vocabularies, and no token takes longer than another. */
    el_put(out, "{\"state\":\"");
    for (size_t i = 0; i < state_tokens; i++) {
        const uint64_t place[] = {seed, i};
        el_put_char(out, (char)('0' + (el_hash(EL_HASH_START, place, sizeof place) >> 20) % 10));
    }
    el_put(out, "\",\"questions\":{");
    for (size_t i = 0; i < workload->questions; i++)
        el_putf(out, "%s\"q%zu\":%s", i ? "," : "", i + 1, questions[i]);
    el_put(out, "}}");
}
