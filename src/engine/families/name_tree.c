#include "engine/families/name_tree.h"

#include "engine/families/letters.h"

typedef struct {
    el_plan *plan;
    el_range suffix;
    const el_range *names; /* of plan->suffixes, by option; none is the start of a longer one */
    size_t first_option;
} tree;

/* The name of the option at a place in plan->order. */
static el_range name_at(const tree *t, size_t place)
{
    return t->names[t->plan->order[place] - t->first_option];
}

static int32_t token_of(const tree *t, el_range name, size_t depth)
{
    return t->plan->suffixes.ids[name.first + depth];
}

static size_t common_length(const tree *t, el_range a, el_range b)
{
    size_t depth = 0;
    while (depth < a.count && token_of(t, a, depth) == token_of(t, b, depth))
        depth++;
    return depth;
}

static bool comes_before(const tree *t, el_range a, el_range b)
{
    const size_t depth = common_length(t, a, b);
    return depth < a.count && token_of(t, a, depth) < token_of(t, b, depth);
}

static void sort_names(const tree *t, size_t count)
{
    size_t *order = t->plan->order;
    for (size_t i = t->first_option + 1; i < t->first_option + count; i++) {
        for (size_t j = i; j > t->first_option && comes_before(t, name_at(t, j), name_at(t, j - 1));
             j--) {
            const size_t moved = order[j];
            order[j] = order[j - 1];
            order[j - 1] = moved;
        }
    }
}

/* The leading places of `options` that have the same token at `depth`. */
static el_range first_branch(const tree *t, el_range options, size_t depth)
{
    const int32_t token = token_of(t, name_at(t, options.first), depth);
    size_t count = 1;
    while (count < options.count && token_of(t, name_at(t, options.first + count), depth) == token)
        count++;
    return (el_range){options.first, count};
}

static bool add_node(const tree *t, el_range options, el_error *err)
{
    el_plan *plan = t->plan;
    const size_t end = options.first + options.count;
    const el_range first = name_at(t, options.first);
    const size_t depth = common_length(t, first, name_at(t, end - 1));
    if (depth == first.count) {
        for (size_t place = options.first; place < end; place++)
            plan->probabilities[plan->order[place]] = 1 / (double)options.count;
        return true;
    }
    const size_t first_label = plan->label_count;
    for (size_t place = options.first; place < end;) {
        const el_range branch = first_branch(t, (el_range){place, end - place}, depth);
        if (!el_plan_add_label(plan, (size_t)token_of(t, name_at(t, place), depth), branch, err))
            return false;
        place += branch.count;
    }
    const size_t end_label = plan->label_count;
    bool ok = el_plan_add_prompt(plan, t->suffix, (el_range){first.first, depth}, 1, err);
    for (size_t i = first_label; ok && i < end_label; i++)
        ok = add_node(t, plan->labels[i].options, err);
    return ok;
}

bool el_end_question_by_names(el_plan *plan, const el_model_spec *model,
                              const el_question *question, el_buffer *text,
                              el_put_answer_fn *put_answer, el_error *err)
{
    el_range suffix, names[EL_MAX_OPTIONS];
    if (!el_end_suffix(&suffix, plan, model, question, text, err))
        return false;
    for (size_t i = 0; i < question->option_count; i++) {
        put_answer(text, question, i);
        names[i].first = plan->suffixes.count;
        if (!el_prompt_flush(text, model->tokenizer, &plan->suffixes, err))
            return false;
        names[i].count = plan->suffixes.count - names[i].first;
    }
    const tree t = {
        .plan = plan, .suffix = suffix, .names = names, .first_option = question->first_option};
    const size_t first_prompt = plan->prompt_count;
    sort_names(&t, question->option_count);
    bool ok = add_node(&t, (el_range){question->first_option, question->option_count}, err);
    for (size_t i = first_prompt; ok && i < plan->prompt_count; i++)
        ok = el_plan_check_length(plan, question, suffix.count + plan->prompts[i].path.count, err);
    return ok;
}
