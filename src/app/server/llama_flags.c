#include "app/server/llama_flags.h"

#include <assert.h>
#include <string.h>

#include "app/terminal/output.h"
#include "base/number.h"
#include "base/program/program.h"
#include "base/system.h"

/* The flags that are ignored. In these lists, a space follows each name. */
static const char with_value[] =
    "-b --batch-size -ub --ubatch-size -c --ctx-size -np --parallel -ngl --gpu-layers "
    "--n-gpu-layers -tb --threads-batch --threads-http -n --predict --n-predict --keep -ctk "
    "--cache-type-k -ctv --cache-type-v -cram --cache-ram --cache-reuse -C --cpu-mask -Cr "
    "--cpu-range --cpu-strict --prio --poll --numa -lm --load-mode -lzm --lazy-mode -ot "
    "--override-tensor -ncmoe --n-cpu-moe -sm --split-mode -ts --tensor-split -mg --main-gpu "
    "-fitt --fit-target -fitc --fit-ctx -mmdev --mmproj-device --image-min-tokens "
    "--mtmd-batch-max-tokens --video-fps --video-timestamp-interval -ctxcp --ctx-checkpoints "
    "--swa-checkpoints -sps --slot-prompt-similarity --slot-save-path --media-path --path "
    "--tags --pooling --models-memory-margin --cors-methods --cors-headers --log-file -lv "
    "--verbosity --log-verbosity --chat-template --chat-template-file --chat-template-kwargs "
    "--reasoning-format --reasoning-budget --reasoning-effort -s --seed --temp --temperature "
    "--top-k --top-p --min-p --repeat-penalty --presence-penalty --frequency-penalty --samplers ";
static const char without_value[] =
    "--metrics --props --slots --no-slots --jinja --no-jinja --mlock --mmap --no-mmap --warmup "
    "--no-warmup -cb --cont-batching -nocb --no-cont-batching -kvu --kv-unified -no-kvu "
    "--no-kv-unified -kvo --kv-offload -nkvo --no-kv-offload --op-offload --no-op-offload "
    "--repack -nr --no-repack --no-host -cmoe --cpu-moe --swa-full --context-shift "
    "--no-context-shift --cache-prompt --no-cache-prompt --mmproj-auto --no-mmproj "
    "--no-mmproj-auto --mmproj-offload --no-mmproj-offload --models-autoload "
    "--no-models-autoload --check-tensors --perf --no-perf --embedding --embeddings --rerank "
    "--reranking --ui --webui --reuse-port --cors-credentials --no-cors-credentials -v "
    "--verbose --log-verbose --log-disable --log-prefix --log-timestamps ";
static const char maybe_on_or_off[] = "-fa --flash-attn -fit --fit -rea --reasoning --log-colors ";

static const struct {
    const char *theirs, *ours;
} renamed[] = {{"-hf -hfr --hf-repo ", "--model"},
               {"-mm ", "--mmproj"},
               {"-dev ", "--device"},
               {"-to ", "--timeout"},
               {"--sleep-idle-seconds ", "--idle-unload"},
               {"--no-ui --no-webui ", "--no-playground"}};

static bool is_listed(const char *list, el_str name)
{
    for (el_str rest = el_str_of(list); rest.size;)
        if (el_str_equal(el_str_next(&rest, ' '), name))
            return true;
    return false;
}

typedef struct {
    char **argv;
    size_t kept, argc, at;
    el_arena *arena;
    el_buffer ignored;
    const char *file; /* of --hf-file */
    bool on_cpu;
} rewriter;

static bool keep(rewriter *r, const char *word, el_error *err)
{
    r->argv[r->kept++] = (char *)word;
    return word || el_fail_memory(err);
}

/* llama-server's flags for downloads and for ffmpeg become environment variables. */
static bool set_variable(const char *name, const char *value, el_error *err)
{
    return (value && el_set_environment(name, value)) || el_fail_memory(err);
}

/* Whether the flag is ignored. If so, *values is the number of values that it takes: 0 or 1. */
static bool means_nothing(size_t *values, el_str name, const char *value)
{
    const el_str given = el_str_of(value ? value : "");
    const bool unset =
        el_str_is(given, "-1") || el_str_is(given, "0"); /* their "use the default" */
    *values = !is_listed(without_value, name) &&
              (!is_listed(maybe_on_or_off, name) || is_listed("on off auto 0 1 ", given));
    if (is_listed("-dev --device ", name))
        return el_str_contains(given, ",");
    return is_listed(with_value, name) || is_listed(without_value, name) ||
           is_listed(maybe_on_or_off, name) ||
           (unset &&
            is_listed("-t --threads --sleep-idle-seconds --models-max --image-max-tokens ", name));
}

static bool keeps_off_gpus(el_str name, const char *value)
{
    if (!value)
        return false;
    if (is_listed("-dev --device ", name))
        return !strcmp(value, "none");
    return is_listed("-ngl --gpu-layers --n-gpu-layers ", name) && !strcmp(value, "0");
}

static bool rewrite_flag(rewriter *r, el_error *err)
{
    const char *word = r->argv[r->at++];
    const el_str name = {word, strcspn(word, "=")};
    const bool attached = word[name.size];
    const char *next = r->at < r->argc ? r->argv[r->at] : NULL;
    const char *value = attached ? word + name.size + 1 : next;
    size_t values;
    uint64_t tokens;
    if (keeps_off_gpus(name, value)) {
        r->on_cpu = true;
        r->at += !attached;
        return true;
    }
    if (means_nothing(&values, name, value)) {
        el_putf(&r->ignored, " %.*s", EL_SHOW(name));
        r->at += attached || !value ? 0 : values;
        return true;
    }
    for (size_t i = 0; i < EL_COUNT(renamed); i++)
        if (is_listed(renamed[i].theirs, name))
            return keep(r, el_arena_format(r->arena, "%s%s", renamed[i].ours, word + name.size),
                        err);
    if (el_str_is(name, "--offline"))
        return set_variable("HF_HUB_OFFLINE", "1", err);
    if (!value ||
        !is_listed("-hff --hf-file -hft --hf-token --video-ffmpeg-dir --image-max-tokens ", name))
        return keep(r, word, err);

    r->at += !attached;
    if (is_listed("-hft --hf-token ", name))
        return set_variable("HF_TOKEN", value, err);
    if (el_str_is(name, "--video-ffmpeg-dir")) {
        const char *path = el_environment(r->arena, "PATH");
        return set_variable("PATH",
                            el_arena_format(r->arena, "%s%c%s", value, el_path_list_mark(),
                                            path ? path : "/usr/bin"),
                            err);
    }
    if (!el_str_is(name, "--image-max-tokens")) {
        r->file = value;
        return true;
    }
    if (!el_parse_unsigned(el_str_of(value), &tokens))
        return el_fail(err, ELIGO_ERR_ARGUMENT, "--image-max-tokens cannot be \"%.100s\"", value);
    return keep(r, el_arena_format(r->arena, "--max-pixels=%zu", el_min(tokens, 16384) * 1024),
                err);
}

/* Joins -hf and --hf-file into our form, "owner/name:file". */
static bool apply_hf_file(const rewriter *r, el_error *err)
{
    for (size_t i = 0; i + 1 < r->kept; i++) {
        if (strcmp(r->argv[i], "--model") != 0)
            continue;
        const char *repository = r->argv[i + 1];
        r->argv[i + 1] = el_arena_format(r->arena, "%.*s:%s", (int)strcspn(repository, ":"),
                                         repository, r->file);
        return r->argv[i + 1] || el_fail_memory(err);
    }
    return el_fail(err, ELIGO_ERR_ARGUMENT, "--hf-file needs -hf REPOSITORY");
}

/* Overwrites any --device, or else appends one. argv has space, since the flag that asked for the
 * CPU was dropped. */
static void choose_the_cpu(rewriter *r)
{
    size_t at = 0;
    assert(r->kept < r->argc);
    while (at < r->kept && !el_str_starts(el_str_of(r->argv[at]), "--device"))
        at++;
    if (at + 1 < r->kept && !strcmp(r->argv[at], "--device"))
        r->argv[at + 1] = (char *)"cpu";
    else
        r->argv[at] = (char *)"--device=cpu";
    r->kept += at == r->kept;
}

bool sv_rewrite_llama_flags(char **argv, size_t *argc, el_arena *arena, el_error *err)
{
    rewriter r = {.argv = argv, .argc = *argc, .arena = arena};
    bool ok = true;
    while (ok && r.at < r.argc)
        ok = rewrite_flag(&r, err);
    if (ok && r.on_cpu)
        choose_the_cpu(&r);
    *argc = r.kept;
    if (ok && r.ignored.size)
        cli_say("these flags of llama-server mean nothing here, and are ignored:%s",
                r.ignored.data);
    el_buffer_free(&r.ignored);
    return ok && (!r.file || apply_hf_file(&r, err));
}
