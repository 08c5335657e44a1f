#include "app/server/memory_budget.h"

static void add_devices(sv_memory_budget *budget, const el_json *runtime, el_str wanted)
{
    const bool any = el_str_is_nocase(wanted, "auto") || el_str_is_nocase(wanted, "gpu");
    const el_json *d;
    for (size_t i = 1; (d = el_json_at(el_json_get(runtime, "devices"), i)); i++) {
        const size_t free_bytes = (size_t)el_member_number(d, "free_bytes");
        if (!strcmp(el_member_text(d, "kind"), "software") ||
            !(any || el_str_is_nocase(wanted, el_member_text(d, "name"))))
            continue;
        budget->limit.gpu += free_bytes;
        /* Only with --device auto does a model that is too large fall back to the CPU. */
        budget->max_gpu_model =
            el_str_is_nocase(wanted, "auto") ? el_max(budget->max_gpu_model, free_bytes) : SIZE_MAX;
        if (!strcmp(el_member_text(d, "name"), el_member_text(runtime, "device")))
            budget->shared = strcmp(el_member_text(d, "kind"), "discrete") != 0;
    }
}

bool sv_memory_budget_of(sv_memory_budget *budget, size_t memory_limit,
                         const eligo_runtime *runtime, const eligo_options *options, el_error *err)
{
    const char *wanted = eligo_options_get(options, "device");
    el_arena arena = {0};
    const el_json *info;
    *budget = (sv_memory_budget){.limit.machine = memory_limit};
    const bool ok = el_json_parse(&info, &arena, el_str_of(eligo_runtime_info(runtime)),
                                  ELIGO_ERR_INTERNAL, err);
    if (ok)
        add_devices(budget, info, el_str_of(wanted ? wanted : "auto"));
    el_arena_free(&arena);
    return ok;
}

sv_bytes sv_memory_needed(const sv_memory_budget *budget, const el_json *info)
{
    const size_t on_gpu = (size_t)el_member_number(info, "gpu_bytes");
    if (on_gpu <= budget->max_gpu_model)
        return (sv_bytes){.machine = budget->shared ? on_gpu : 0, .gpu = on_gpu};
    return (sv_bytes){.machine = (size_t)(el_member_number(info, "memory_bytes") +
                                          el_member_number(info, "tower_bytes"))};
}
