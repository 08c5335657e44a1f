#include "app/server/memory_budget.h"

#include <stdio.h>

typedef struct {
    const char *name, *kind;
    size_t free_bytes;
    bool eligible;
} device;

static device device_at(const eligo_runtime *runtime, size_t index)
{
    char name[48], kind[48], free_bytes[48], eligible[48];
    snprintf(name, sizeof name, "devices.%zu.name", index);
    snprintf(kind, sizeof kind, "devices.%zu.kind", index);
    snprintf(free_bytes, sizeof free_bytes, "devices.%zu.free_bytes", index);
    snprintf(eligible, sizeof eligible, "devices.%zu.eligible", index);
    return (device){.name = eligo_runtime_text(runtime, name),
                    .kind = eligo_runtime_text(runtime, kind),
                    .free_bytes = (size_t)eligo_runtime_number(runtime, free_bytes),
                    .eligible = eligo_runtime_number(runtime, eligible) == 1};
}

sv_memory_budget sv_memory_budget_of(size_t memory_limit, const eligo_runtime *runtime,
                                     const eligo_options *options)
{
    const char *given = eligo_options_get(options, "device");
    sv_memory_budget budget = {.limit.machine = memory_limit,
                               .gpus_optional =
                                   !given || el_str_is_nocase(el_str_of(given), "auto")};
    for (size_t i = 1; i < (size_t)eligo_runtime_number(runtime, "devices"); i++) {
        const device d = device_at(runtime, i);
        if (!strcmp(d.kind, "software") || !d.eligible)
            continue;
        budget.limit.gpu += d.free_bytes;
        budget.max_gpu_model =
            budget.gpus_optional ? el_max(budget.max_gpu_model, d.free_bytes) : SIZE_MAX;
        if (!strcmp(d.name, eligo_runtime_text(runtime, "device")))
            budget.shared = strcmp(d.kind, "discrete") != 0;
    }
    return budget;
}

sv_bytes sv_memory_needed(const sv_memory_budget *budget, const el_description *model)
{
    const bool needs_cpu =
        budget->gpus_optional && model->precision && !strcmp(model->precision, "f32");
    if (!needs_cpu && model->gpu_bytes <= budget->max_gpu_model)
        return (sv_bytes){.machine = budget->shared ? model->gpu_bytes : 0,
                          .gpu = model->gpu_bytes};
    return (sv_bytes){.machine = model->memory_bytes + model->tower_bytes};
}
