#include "engine/runtime/placement.h"

#include <math.h>
#include <stdio.h>

#include "engine/runtime/engine.h"

/* GPU memory beyond the weights: for a pass over some thousands of tokens, and for the driver. */
enum { WORKING_ROWS = 4096, DRIVER_BYTES = 512 << 20 };

/* What the matrices grow by in the types that they have on a device. */
static size_t growth_of(const el_layers *layers)
{
    size_t bytes = 0;
    for (const el_layer *layer = layers->at; layer < layers->at + layers->count; layer++) {
        for (const el_weight *w = layer->parts; w < layer->parts + EL_PART_COUNT; w++) {
            if (!w->tensor)
                continue;
            const size_t there =
                el_type_size(el_device_type(w->tensor->type), w->rows * w->columns);
            bytes += there - el_min(there, el_type_size(w->tensor->type, w->rows * w->columns));
        }
    }
    return bytes;
}

size_t el_gpu_need(const el_backbone *b, const el_tower *tower)
{
    /* At f32, the CPU too keeps weights in their own type. */
    return el_cpu_layers_size(&b->layers, EL_PRECISION_F32) + growth_of(&b->layers) +
           (tower ? el_cpu_tower_size(tower, EL_PRECISION_F32) : 0) +
           WORKING_ROWS * el_gpu_row_size(b) + DRIVER_BYTES;
}

static bool should_yield(void *ticket)
{
    return el_scheduler_should_yield(ticket);
}

static void yield(void *ticket)
{
    el_scheduler_yield(ticket);
}

/* Waits for the lane. The load gives way to any pass, and interrupts none. */
static el_cpu_settings begin_load(el_ticket *ticket, el_lane *lane, const eligo_runtime *runtime,
                                  el_network network)
{
    *ticket = (el_ticket){.cost = HUGE_VAL};
    el_scheduler_acquire(ticket, &lane->scheduler);
    return (el_cpu_settings){.kernels = &runtime->kernels,
                             .pool = lane->pool,
                             .precision = network.precision,
                             .mask = network.mask,
                             .tower = network.tower,
                             .pause = {.is_due = should_yield, .take = yield, .context = ticket}};
}

static bool open_on_cpu(el_placement *p, const eligo_runtime *runtime, el_network network,
                        el_error *err)
{
    el_ticket ticket;
    if (network.precision == EL_PRECISION_BF16 && !runtime->kernels.has_bf16)
        return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                       "the bf16 precision needs AVX-512 BF16 instructions, which %s on this CPU "
                       "lacks; use int8 or f32",
                       el_isa_name(runtime->kernels.isa));
    p->lane = runtime->cpu;
    p->device = "cpu";
    const el_cpu_settings settings = begin_load(&ticket, p->lane, runtime, network);
    const bool ok = el_cpu_open(&p->backend, network.backbone, settings, err);
    el_scheduler_release(&ticket);
    return ok;
}

/* cuBLAS multiplies in TF32, and Metal and Vulkan in 16 bits. ggml cannot tell them otherwise. */
static bool lacks_precision(const el_device *device, el_network network)
{
    return network.precision == EL_PRECISION_F32 && strcmp(device->api, "CPU") != 0;
}

static bool suits(const el_device *device, el_network network, size_t need, el_error *err)
{
    if (lacks_precision(device, network))
        return el_fail(err, ELIGO_ERR_UNSUPPORTED, "%s would round below f32", device->name);
    return device->free >= need ||
           el_fail(err, ELIGO_ERR_MEMORY, "%s has %zu MB free, and the model needs %zu",
                   device->name, device->free / 1000000, need / 1000000);
}

static bool open_on_gpu(el_placement *p, eligo_runtime *runtime, el_network network,
                        const el_device *device, el_error *err)
{
    el_ticket ticket;
    if (!el_runtime_lane(&p->lane, runtime, device, err))
        return false;
    p->device = device->name;
    const el_cpu_settings settings = begin_load(&ticket, p->lane, runtime, network);
    const bool ok = runtime->devices.plugin->open(&p->backend, network.backbone, settings, device,
                                                  &runtime->meter, err);
    el_scheduler_release(&ticket);
    snprintf(p->note, sizeof p->note, "%s%s", device->description,
             lacks_precision(device, network) ? "; its products may have 16 bits even at f32" : "");
    return ok;
}

static void note_why_no_gpu(el_placement *p, const el_device_list *found)
{
    if (found->should_warn)
        snprintf(p->note, sizeof p->note, "%s", found->faults.message);
}

bool el_place(el_placement *p, eligo_runtime *runtime, el_network network, el_error *err)
{
    const size_t need = el_gpu_need(network.backbone, network.tower);
    el_device_list now = runtime->devices; /* with the memory that is free by now */
    *p = (el_placement){0};
    if (now.plugin)
        now.count = now.plugin->list_devices(now.devices);
    const el_device *device = el_choose_device(&now, need);
    if (!el_device_is_optional(&now) && now.plugin)
        return device ? open_on_gpu(p, runtime, network, device, err)
                      : el_fail(err, ELIGO_ERR_UNSUPPORTED, "the device %s is gone", now.wanted);
    if (!device)
        note_why_no_gpu(p, &now);
    else if (suits(device, network, need, err) && open_on_gpu(p, runtime, network, device, err))
        return true;
    else
        snprintf(p->note, sizeof p->note, "%s", err->message);
    return open_on_cpu(p, runtime, network, err);
}
