/* A condition's text:
 *
 *     any  = all {"or" all}          all = one {"and" one}
 *     one  = "not" one | "(" any ")" | NAME ["is" ["not"] NAME] [BOUND NUMBER]
 *
 * A name may be several words, and goes in quotes if one of them is a word of this grammar. */
#include <string.h>

#include "base/number.h"
#include "workbench/rules/rule.h"

enum { MAX_DEPTH = 64 };

#define OPERATORS "()<>="
#define KEYWORDS "and, or, not, is, over, above, under, below, at"

typedef struct {
    el_config_file *config;
    const el_json *source;
    const char *at;
    int depth;
} parser;

static el_str peek(parser *p)
{
    p->at += strspn(p->at, " \t\n");
    const size_t word = strcspn(p->at, " \t\n" OPERATORS);
    if (word || !*p->at)
        return (el_str){p->at, word};
    const bool two_characters = strchr("<>=", *p->at) && p->at[1] == '='; /* such as "<=" */
    return (el_str){p->at, two_characters ? 2 : 1};
}

/* Consumes the space-separated `words` if they all come next. */
static bool accept(parser *p, const char *words)
{
    const char *start = p->at;
    for (el_str rest = el_str_of(words); rest.size;) {
        const el_str wanted = el_str_next(&rest, ' '), found = peek(p);
        if (!el_str_equal_nocase(found, wanted)) {
            p->at = start;
            return false;
        }
        p->at += found.size;
    }
    return true;
}

static bool refuse(parser *p, const char *wanted)
{
    const el_str found = peek(p);
    return el_config_file_fail(p->config, p->source, "in \"%.200s\", %s must come %s%.*s%s",
                               p->source->text, wanted, found.size ? "before \"" : "at the end",
                               EL_SHOW(found), found.size ? "\"" : "");
}

static bool is_plain(el_str word)
{
    for (el_str rest = el_str_of(KEYWORDS); rest.size;)
        if (el_str_equal_nocase(word, el_str_next(&rest, ',')))
            return false;
    return word.size && !strchr(OPERATORS, *word.data);
}

static bool read_name(parser *p, el_str *name, const char *what)
{
    const char *start = peek(p).data;
    if (*start == '"' || *start == '\'') {
        const char *end = strchr(start + 1, *start);
        *name = (el_str){start + 1, end ? (size_t)(end - start - 1) : 0};
        p->at = end ? end + 1 : start + strlen(start);
        return end || refuse(p, "a closing quote");
    }
    while (is_plain(peek(p)))
        p->at += peek(p).size;
    *name = el_str_trim((el_str){start, (size_t)(p->at - start)});
    return name->size || refuse(p, what);
}

static bool read_bound(parser *p, rl_range *range)
{
    static const struct {
        const char *words;
        bool low, closed;
    } bounds[] = {
        {"over", true},           {"above", true},    {">", true}, {"at least", true, true},
        {">=", true, true},       {"under"},          {"below"},   {"<"},
        {"at most", false, true}, {"<=", false, true}};
    for (size_t i = 0; i < EL_COUNT(bounds); i++) {
        if (!accept(p, bounds[i].words))
            continue;
        if (bounds[i].low)
            range->low_end = bounds[i].closed ? RL_CLOSED : RL_OPEN;
        else
            range->high_end = bounds[i].closed ? RL_CLOSED : RL_OPEN;
        if (!el_parse_real(bounds[i].low ? &range->low : &range->high, peek(p)))
            return refuse(p, "a number such as 0.8");
        p->at += peek(p).size;
        break;
    }
    return true;
}

/* Allocates a copy of the rule. NULL if that fails, or if an operator's child is NULL because
 * parsing it failed. */
static rl_rule *node(parser *p, rl_rule rule)
{
    rl_rule *made =
        rule.kind == RL_TEST || rule.first ? el_config_file_new(p->config, 1, sizeof *made) : NULL;
    if (made)
        *made = rule;
    return made;
}

static rl_rule *read_test(parser *p)
{
    rl_rule test = {.kind = RL_TEST};
    if (!read_name(p, &test.question, "a question's name"))
        return NULL;
    const bool negated = accept(p, "is not"),
               labelled = negated || accept(p, "is") || accept(p, "=") || accept(p, "==");
    if (!read_bound(p, &test.range)) /* as in "visible is under 0.6" */
        return NULL;
    if (labelled && !test.range.low_end && !test.range.high_end &&
        (!read_name(p, &test.label, "an answer") || !read_bound(p, &test.range)))
        return NULL;
    return negated ? node(p, (rl_rule){.kind = RL_NOT, .first = node(p, test)}) : node(p, test);
}

static rl_rule *read_list(parser *p, bool any);

static rl_rule *read_one(parser *p)
{
    rl_rule *rule = NULL;
    p->depth++;
    if (p->depth > MAX_DEPTH) {
        refuse(p, "fewer levels");
    } else if (accept(p, "not")) {
        rule = node(p, (rl_rule){.kind = RL_NOT, .first = read_one(p)});
    } else if (accept(p, "(")) {
        rule = read_list(p, true);
        if (rule && !accept(p, ")")) {
            refuse(p, "\")\"");
            rule = NULL;
        }
    } else {
        rule = read_test(p);
    }
    p->depth--;
    return rule;
}

static rl_rule *read_list(parser *p, bool any)
{
    rl_rule *first = NULL, **slot = &first;
    do {
        *slot = any ? read_list(p, false) : read_one(p);
        if (!*slot)
            return NULL;
        slot = &(*slot)->next;
    } while (accept(p, any ? "or" : "and"));
    return first->next ? node(p, (rl_rule){.kind = any ? RL_OR : RL_AND, .first = first}) : first;
}

bool rl_parse(rl_rule **rule, el_config_file *config, const el_json *text)
{
    parser p = {.config = config, .source = text, .at = el_json_str(text).data};
    if (!el_expect(config, text, EL_JSON_STRING, "a condition"))
        return false;
    if (!accept(&p, "else if") && !accept(&p, "else"))
        accept(&p, "if");
    *rule = read_list(&p, true);
    return *rule && (!peek(&p).size || refuse(&p, "\"and\" or \"or\""));
}
