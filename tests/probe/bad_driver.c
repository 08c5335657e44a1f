/* Preloaded, it makes ggml's devices behave as a card's driver may. Each variable is BAD_DRIVER_
 * and:
 *
 *   CARD     discrete or integrated: what the CPU device passes for
 *   API      the back end that it claims to belong to
 *   FREE     the bytes that it claims to have free
 *   BYTES    the largest buffer that it gives
 *   ERRS     it gives wrong numbers
 *   LOSES    the number of a graph that it skips in silence; as with Metal, later ones then fail
 *   THROWS   the number of a graph that throws an exception, or 0 for starting the device
 *   ABORTS   the number of a graph that logs an error and aborts
 *   WAITS    a file; while that exists, a graph waits, and says so by making it longer
 *   TRACE    a file that gets a line of JSON for each graph
 *
 * As MTL, it ends with the status 70 if buffers remain at exit. */
#include <dlfcn.h>
#include <ggml-backend.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SETTING(name) getenv("BAD_DRIVER_" name)
#define REAL(function) ((__typeof__(function) *)find_real(#function, __builtin_return_address(0)))

void bad_driver_throw(const char *message);

typedef void any_function(void);

/* A plug-in's libraries are out of RTLD_NEXT's sight, so this looks among the first caller's. */
static any_function *find_real(const char *name, const void *caller)
{
    static void *_Atomic libraries;
    Dl_info found;
    if (!libraries && dladdr(caller, &found))
        libraries = dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    void *symbol = dlsym(libraries, name);
    any_function *function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

static bool is_number(const char *setting, long number)
{
    return setting && strtol(setting, NULL, 10) == number;
}

/* ---- What it says of itself ---- */

enum ggml_backend_dev_type ggml_backend_dev_type(ggml_backend_dev_t device)
{
    const char *card = SETTING("CARD");
    if (!card || REAL(ggml_backend_dev_type)(device) != GGML_BACKEND_DEVICE_TYPE_CPU)
        return REAL(ggml_backend_dev_type)(device);
    return strcmp(card, "discrete") ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU;
}

const char *ggml_backend_dev_name(ggml_backend_dev_t device)
{
    return SETTING("CARD") ? "Card0" : REAL(ggml_backend_dev_name)(device);
}

const char *ggml_backend_dev_description(ggml_backend_dev_t device)
{
    return SETTING("CARD") ? "a made-up card" : REAL(ggml_backend_dev_description)(device);
}

const char *ggml_backend_reg_name(ggml_backend_reg_t reg)
{
    const char *api = SETTING("API"), *real = REAL(ggml_backend_reg_name)(reg);
    return api && strcmp(real, "CPU") == 0 ? api : real;
}

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t *free, size_t *total)
{
    const char *given = SETTING("FREE");
    (void)device;
    *total = (size_t)8 << 30;
    *free = given ? strtoull(given, NULL, 10) : *total;
}

/* ---- Memory ---- */

static atomic_long buffers;

ggml_backend_buffer_t ggml_backend_buft_alloc_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    const char *most = SETTING("BYTES");
    if (most && size > strtoull(most, NULL, 10))
        return NULL;
    buffers++;
    return REAL(ggml_backend_buft_alloc_buffer)(type, size);
}

void ggml_backend_buffer_free(ggml_backend_buffer_t buffer)
{
    buffers -= buffer != NULL;
    REAL(ggml_backend_buffer_free)(buffer);
}

__attribute__((destructor)) static void check_buffers(void)
{
    const char *api = SETTING("API");
    if (api && strcmp(api, "MTL") == 0 && buffers > 0)
        _exit(70);
}

void ggml_backend_tensor_get(const struct ggml_tensor *tensor, void *data, size_t offset,
                             size_t size)
{
    REAL(ggml_backend_tensor_get)(tensor, data, offset, size);
    for (size_t i = 0; SETTING("ERRS") && i < size / sizeof(float); i += 8)
        ((float *)data)[i] = 0;
}

/* ---- Graphs ---- */

static ggml_backend_t _Atomic broken;

ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char *parameters)
{
    if (is_number(SETTING("THROWS"), 0))
        bad_driver_throw("no 16-bit storage");
    return REAL(ggml_backend_dev_init)(device, parameters);
}

void ggml_backend_free(ggml_backend_t stream)
{
    if (stream == broken)
        broken = NULL;
    REAL(ggml_backend_free)(stream);
}

static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* CUDA knows a graph by the address of its first node, and replays it if its nodes are the same
 * bytes as the last time, with their sources at the same addresses. */
static void trace(const char *path, struct ggml_cgraph *graph, int count)
{
    FILE *file = fopen(path, "a");
    uint64_t hash = 0;
    const char *comma = "";
    if (!file)
        abort();
    fprintf(file, "{\"deltanets\":[");
    for (int i = 0; i < count; i++) {
        const struct ggml_tensor *node = REAL(ggml_graph_node)(graph, i);
        hash = mix(hash, node, sizeof *node);
        for (size_t j = 0; j < GGML_MAX_SRC && node->src[j]; j++)
            hash = mix(hash, &node->src[j]->data, sizeof node->data);
        if (node->op != GGML_OP_GATED_DELTA_NET || !node->src[1])
            continue;
        fprintf(file, "%s{\"key_heads\":%ld,\"tokens\":%ld}", comma, (long)node->src[1]->ne[1],
                (long)node->src[1]->ne[2]);
        comma = ",";
    }
    fprintf(file, "],\"address\":\"%p\",\"bytes\":\"%llx\"}\n",
            (void *)REAL(ggml_graph_node)(graph, 0), (unsigned long long)hash);
    fclose(file);
}

static void wait_while_there(const char *path)
{
    FILE *file = path ? fopen(path, "r+") : NULL;
    if (!file)
        return;
    fputc('w', file);
    fclose(file);
    while (access(path, F_OK) == 0)
        usleep(1000);
}

static void log_error(const char *text)
{
    ggml_log_callback log;
    void *context;
    REAL(ggml_log_get)(&log, &context);
    log(GGML_LOG_LEVEL_ERROR, text, context);
}

enum ggml_status ggml_backend_graph_compute_async(ggml_backend_t stream, struct ggml_cgraph *graph)
{
    static atomic_long graphs;
    const int count = REAL(ggml_graph_n_nodes)(graph);
    const long number = count ? ++graphs : -1;
    if (stream == broken)
        return GGML_STATUS_FAILED;
    if (count && SETTING("TRACE"))
        trace(SETTING("TRACE"), graph, count);
    wait_while_there(SETTING("WAITS"));
    if (is_number(SETTING("THROWS"), number))
        bad_driver_throw("ErrorDeviceLost");
    if (is_number(SETTING("ABORTS"), number)) {
        log_error("CUDA error: no kernel image is available\n");
        REAL(ggml_abort)("ggml-cuda.cu", 1, "CUDA error");
    }
    if (!is_number(SETTING("LOSES"), number))
        return REAL(ggml_backend_graph_compute_async)(stream, graph);
    log_error("error: Insufficient Memory\n");
    broken = stream;
    return GGML_STATUS_SUCCESS;
}
