/* The models that have short names. */
#include "kit/hub/names.h"

#define APACHE "Apache-2.0"
#define NOT_COMMERCIAL "CC-BY-NC-4.0"
#define VIDEO "image video"
#define BILLION(count) ((uint64_t)((count)*1e9))

#define D3(size, parameters, note)                                                                \
    {                                                                                             \
        "d3" size, "ggml-org/vllm-d3" size "-GGUF", "Q8_0", parameters, APACHE, NULL, note, "d3", \
            VIDEO                                                                                 \
    }
#define D3_FOLDER(name)                                           \
    {                                                             \
        name, "vllm-sr/" name, NULL, 26086635760, APACHE, NULL,   \
            "reads the state once for all questions", "d3", VIDEO \
    }
#define KEV(name, size, billions)                                                               \
    {                                                                                           \
        "kev-" name, "ggml-org/Kev-" size "-GGUF", "Q8_0", BILLION(billions), APACHE, NULL, "", \
            "kev", ""                                                                           \
    }
#define DECISION2(name, release, billions)                                                         \
    {                                                                                              \
        "decision2-" name, "vllm-sr/Decision-2.0-" release, NULL, BILLION(billions), APACHE, NULL, \
            "d3 has replaced it", "decision2", ""                                                  \
    }
#define SMOLLM2(name, size, parameters)                                                       \
    {                                                                                         \
        "smollm2-" name, "HuggingFaceTB/SmolLM2-" size "-Instruct", NULL, parameters, APACHE, \
            "names", "a weak chat model, for trying Eligo out", "chat", ""                    \
    }
#define LAYA(name, billions, note)                                                               \
    {                                                                                            \
        name, "convaiinnovations/" name, NULL, BILLION(billions), APACHE, NULL, note, "laya", "" \
    }
#define TOGETHER "reads its questions together"

const el_short_name *el_short_names(void)
{
    static const el_short_name names[] = {
        D3("-edge", 594582720, "the fastest"),
        D3("-lite", 853247040, "the default"),
        D3("-nano", 2213763904, ""),
        D3("-mini", 4539918336, ""),
        D3("-flash", 8393739504, ""),
        D3("", 26086635760, ""),
        D3_FOLDER("d3-turbo"),
        D3_FOLDER("d3-ultra"),
        {"clef-flash", "ggml-org/Clef-Flash-GGUF", "Q8_0", 9531576564, APACHE, NULL, TOGETHER,
         "clef", VIDEO},
        {"clef", "ggml-org/Clef-GGUF", "Q8_0", 27484784884, APACHE, NULL, TOGETHER, "clef", VIDEO},
        {"nimble", "ggml-org/Bespoke-Nimble-9B-v3-GGUF", "Q8_0", BILLION(9), NOT_COMMERCIAL, NULL,
         TOGETHER, "nimble", ""},
        {"tev1", "togethercomputer/Tev1-4B-experimental", NULL, BILLION(4), "not stated", NULL,
         "up to 24 options", "tev1", ""},
        {"openjev", "ggml-org/OpenJev-GGUF", "Q8_0", BILLION(27), NOT_COMMERCIAL, NULL,
         "up to 52 options", "openjev", "image"},
        {"lev", "ggml-org/lev-GGUF", "Q8_0", BILLION(4), APACHE, NULL, "", "lev", ""},
        {"pplx-v1", "perplexity-ai/pplx-decider-v1-27b", NULL, BILLION(27), APACHE, NULL, "",
         "pplx-v1", "image"},
        {"pplx-v1.2", "perplexity-ai/pplx-decider-v1.2", NULL, BILLION(27), APACHE, NULL, TOGETHER,
         "pplx-v1.2", ""},
        {"pplx-flash", "perplexity-ai/pplx-decider-flash-v1.2", NULL, BILLION(4), APACHE, NULL,
         TOGETHER, "pplx-v1.2", ""},
        {"pplx-v1.3", "perplexity-ai/pplx-decider-v1.3", NULL, BILLION(26), APACHE, NULL, "",
         "pplx-v1.3", "image"},
        {"pplx-flash-v1.3", "perplexity-ai/pplx-decider-flash-v1.3", NULL, BILLION(4.5), APACHE,
         NULL, "", "pplx-v1.3", "image"},
        KEV("0.8b", "0.8B", 0.8),
        KEV("4b", "4B", 4),
        KEV("9b", "9B", 9),
        DECISION2("kai", "Kai-0.6B", 0.6),
        DECISION2("eos", "Eos-0.8B", 0.8),
        DECISION2("sol", "Sol-2B", 2),
        DECISION2("nox", "Nox-4B", 4),
        DECISION2("lux", "Lux-9B", 9),
        {"d1-3b", "LiquidAI/d1-3B-GGUF", "Q8_0", BILLION(3), "LFM 1.0", NULL,
         "free below $10M of revenue", "d1", "image"},
        LAYA("laya", 0.421, "weak until it is fine-tuned"),
        LAYA("laya-typed-decisions", 0.421, ""),
        LAYA("laya-multilingual", 0.322, ""),
        {"julia-1", "SupersonicLabs/Julia-1", NULL, BILLION(0.144), APACHE, NULL,
         "up to 20 options", "julia", ""},
        SMOLLM2("135m", "135M", 134515008),
        SMOLLM2("360m", "360M", 361821120),
        {"smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", NULL, 1711376384, APACHE, NULL,
         "a small chat model; up to 26 options", "chat", ""},
        {"smolvlm-256m", "HuggingFaceTB/SmolVLM-256M-Instruct", NULL, 256484928, APACHE, NULL,
         "a small chat model that sees", "chat", VIDEO},
        {"minilm", "sentence-transformers/all-MiniLM-L6-v2", NULL, 22713216, APACHE, NULL,
         "a sentence encoder: fast, for choices in English", "encoder", ""},
        {NULL}};
    return names;
}
