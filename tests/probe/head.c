/* Clef's last steps alone: the head on given rows, and a reply from given logits. */
#include "engine/families/joint_head.h"
#include "probe.h"

static el_range range_of(const el_json *pair)
{
    uint64_t first, end;
    el_json_unsigned(el_json_at(pair, 0), &first);
    el_json_unsigned(el_json_at(pair, 1), &end);
    return (el_range){first, end - first};
}

static void read_questions(el_request *request, el_plan *plan, probe *p, const el_json *list)
{
    *request = (el_request){.questions = el_arena_new(&p->arena, list->count, sizeof(el_question)),
                            .question_count = list->count};
    plan->question_tokens = el_arena_new(&p->arena, list->count, sizeof(el_range));
    plan->option_tokens =
        el_arena_new(&p->arena, list->count * (size_t)EL_MAX_OPTIONS, sizeof(el_range));
    need(p, request->questions && plan->question_tokens && plan->option_tokens);
    for (size_t i = 0; i < list->count; i++) {
        const el_json *q = &list->items[i], *spans = el_json_get(q, "option_spans");
        request->questions[i] =
            (el_question){.type = (eligo_question_type)count_of(q, "question_type"),
                          .option_count = spans->count,
                          .first_option = request->option_count};
        plan->question_tokens[i] = range_of(el_json_get(q, "question_span"));
        for (size_t k = 0; k < spans->count; k++)
            plan->option_tokens[request->option_count++] = range_of(&spans->items[k]);
    }
}

/* The folder has the head and lm_head.weight. The one line is a case in the form of
 * golden/clef-head. */
void probe_head(probe *p)
{
    const el_json *given = line_json(p, 0), *config = el_json_get(given, "joint_head_config");
    const el_json *ids = el_json_get(given, "input_ids"),
                  *x = el_json_get(given, "backbone_output_X");
    el_joint_head head = {count_of(config, "hidden_size"), count_of(config, "heads"),
                          count_of(config, "routing_layers"), count_of(config, "layers")};
    el_checkpoint checkpoint;
    eligo_runtime *runtime;
    el_request request;
    el_plan plan = {
        .shared_prefix = {el_arena_new(&p->arena, ids->count, sizeof(int32_t)), ids->count},
        .prompts = &(el_prompt){.want = ids->count}};
    float *rows = el_arena_new(&p->arena, ids->count * head.hidden, sizeof *rows);
    read_questions(&request, &plan, p, el_json_get(given, "questions"));
    double *logits = el_arena_new(&p->arena, request.option_count, sizeof *logits), value;
    need(p, plan.shared_prefix.ids && rows && logits &&
                el_checkpoint_open(&checkpoint, p->path, NULL, &p->err) &&
                eligo_runtime_open(&runtime, p->options, NULL) == ELIGO_OK);
    for (size_t t = 0; t < ids->count; t++) {
        plan.shared_prefix.ids[t] = el_json_double(&ids->items[t], &value) ? (int32_t)value : 0;
        for (size_t i = 0; i < head.hidden; i++)
            rows[t * head.hidden + i] =
                el_json_double(el_json_at(&x->items[t], i), &value) ? (float)value : 0;
    }
    el_loader loader = {&checkpoint, &p->arena, &p->err};
    head.lexicon = el_find_tensor(&checkpoint, "lm_head.weight");
    el_load_joint_head(&head, &loader);
    el_pool_acquire(runtime->cpu->pool);
    need(p, !loader.failed &&
                el_run_joint_head(logits, &head, &plan, &request, rows,
                                  (el_compute){&runtime->kernels, runtime->cpu->pool}, &p->err));
    el_pool_release(runtime->cpu->pool);
    for (size_t j = 0; j < request.option_count; j++)
        el_putf(&p->out, "%s%.9g", j ? "," : "[", logits[j]);
    el_put(&p->out, "]\n");
    eligo_runtime_close(runtime);
    el_checkpoint_close(&checkpoint);
}

/* The one line is a request with "logits", in the order of its prompt. */
void probe_answer(probe *p)
{
    const el_json *given = el_json_get(line_json(p, 0), "logits");
    eligo_request *request = line_request(p, 0);
    eligo_result *result = el_new(1, sizeof *result);
    eligo_model *model;
    el_plan plan;
    need(p, request && result && eligo_model_open(&model, p->path, p->options, NULL) == ELIGO_OK &&
                el_prepare(&plan, model, request, false, result->measures, (el_stop){0}, &p->err));
    const el_request *r = &request->request;
    for (const el_question *q = r->questions; q < r->questions + r->question_count; q++) {
        double logits[EL_MAX_OPTIONS];
        for (size_t k = 0; k < q->option_count; k++)
            need(p, el_json_double(el_json_at(given, q->first_option + k), &logits[k]));
        need(p, el_answer(&(el_readout_context){&plan, &model->spec}, q, logits, &p->err));
    }
    need(p, el_result_fill(
                result, r,
                &(el_reply){model->description.value.name, plan.probabilities, plan.input_tokens},
                &p->err));
    el_putf(&p->out, "%s\n", eligo_result_json(result));
    el_end_plan(&plan, model);
    eligo_result_free(result);
    eligo_request_free(request);
    eligo_model_close(model);
}
