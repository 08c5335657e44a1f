/* Eligo runs decision models: a request holds a state and typed questions, and the reply holds a
 * probability for every allowed answer. The simplest use is three calls:
 *
 *     eligo_model_open(&model, "d3-lite.gguf", NULL, &error);
 *     eligo_ask(model, request, strlen(request), &reply, &error);
 *     eligo_model_close(model);
 *
 * Rules for every function:
 *   - Text is UTF-8. A string that a handle returns lives as long as the handle.
 *   - On failure, outputs are NULL and there is nothing to release but *error.
 *   - `error` may be NULL. If it is not, a failure stores an error that the caller frees.
 *   - Freeing or closing NULL does nothing.
 *   - The library never prints, exits or keeps global state, and ignores the locale. The GPU
 *     plug-in, which every device but "cpu" loads, is an exception: it stays for the whole process,
 *     and on some of a driver's faults ggml prints why and aborts.
 *
 * Enumerations and JSON objects may gain members in later releases. */
#ifndef ELIGO_H
#define ELIGO_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(ELIGO_EXPORTS)
#define ELIGO_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define ELIGO_API __attribute__((visibility("default")))
#else
#define ELIGO_API
#endif

#define ELIGO_VERSION "0.2.0"

/* The version of the library that is running, which may be later than ELIGO_VERSION. */
ELIGO_API const char *eligo_version(void);

/* Releases a string that the library returned through a `char **`. */
ELIGO_API void eligo_string_free(char *string);

/* ---- Errors ---- */

typedef enum eligo_status {
    ELIGO_OK = 0,
    ELIGO_ERR_ARGUMENT = 1,    /* an unknown option, a bad value, a NULL that is not allowed */
    ELIGO_ERR_REQUEST = 2,     /* malformed JSON, or a field of the wrong shape */
    ELIGO_ERR_TOO_LONG = 3,    /* a prompt over the model's context, or a request over 48 MiB */
    ELIGO_ERR_UNSUPPORTED = 4, /* a valid model, input or setting that this build cannot run */
    ELIGO_ERR_FORMAT = 5,      /* a damaged model file */
    ELIGO_ERR_NOT_FOUND = 6,
    ELIGO_ERR_IO = 7,
    ELIGO_ERR_MEMORY = 8,
    ELIGO_ERR_NETWORK = 9, /* only from eligo_kit.h */
    ELIGO_ERR_CANCELLED = 10,
    ELIGO_ERR_DEADLINE = 11,
    ELIGO_ERR_INTERNAL = 12,
    ELIGO_ERR_MEDIA = 13 /* a photo or video that is damaged, of another format, or over a limit */
} eligo_status;

typedef struct eligo_error eligo_error;

ELIGO_API eligo_status eligo_error_status(const eligo_error *error);
/* What is wrong and where, for people. The wording may change. */
ELIGO_API const char *eligo_error_message(const eligo_error *error);
/* The path of the request's field at fault, such as "questions.owner.criteria", or NULL. */
ELIGO_API const char *eligo_error_field(const eligo_error *error);
/* The id of the question at fault, or NULL. Paths and ids are cut at 255 bytes. */
ELIGO_API const char *eligo_error_question(const eligo_error *error);
/* The limit that was passed, in the message's unit, or 0. */
ELIGO_API uint64_t eligo_error_limit(const eligo_error *error);
ELIGO_API void eligo_error_free(eligo_error *error);

/* ---- Options ----
 *
 * Wherever options are taken, NULL means the defaults, and the callee keeps no reference.
 *
 * For a runtime:
 *   threads      1 to 1024; by default the cores that the process may use
 *   isa          auto | scalar | avx2 | avxvnni | avx512 | neon
 *   device       auto | cpu | gpu | a name from eligo_runtime_info(). With auto, each model goes to
 *                a GPU that has room for it, and else to the CPU; docs/gpu.md has the exceptions
 *   cache-size   bytes kept between requests, with an optional K, M or G: three quarters for prompt
 *                prefixes, on each device, and one for encoded pictures. 256M by default, and 0
 *                for none
 * For a model:
 *   precision    int8 | bf16 | f32; int8 by default
 *   confidence   standard | entropy
 *   readout      letters | names; for an ordinary chat model only. The default is letters, but
 *                names for SmolVLM
 *   family       d3 | clef | nimble | tev1 | openjev | lev | pplx-v1 | pplx-v1.2 |
 *                pplx-v1.3 | kev | decision2 | d1 | laya | julia | chat | encoder; for a model
 *                whose files do not say
 *   base         the folder of the model that a LoRA adapter is merged into
 *   mmproj       the path of its vision projector; by default the one beside its GGUF file
 *   max-pixels   images and frames are shrunk to this many pixels, given as a number or as
 *                WIDTHxHEIGHT; 1024 to 16777216, and by default the model's own limit
 *   context      the most tokens in a prompt, up to what the network takes; by default the
 *                makers' limit. Raising Laya's also gives a long question more room
 *   name         the "model" of replies; by default the model's own name
 * For a decider of eligo_kit.h:
 *   config       the path of a YAML file that names deciders
 *   calibration  the path of a file that `eligo calibrate` wrote for it
 *   concurrency  1 to 1024: the most requests that a remote server is sent at once; 4 by default */
typedef struct eligo_options eligo_options;

/* Returns a copy of `from`, or the defaults if `from` is NULL. NULL when out of memory. */
ELIGO_API eligo_options *eligo_options_new(const eligo_options *from);
/* ELIGO_ERR_ARGUMENT for an unknown key or a bad value, which leaves the options as they were. */
ELIGO_API eligo_status eligo_options_set(eligo_options *options, const char *key, const char *value,
                                         eligo_error **error);
/* The value that was set for `key`, or NULL. */
ELIGO_API const char *eligo_options_get(const eligo_options *options, const char *key);
ELIGO_API void eligo_options_free(eligo_options *options);

/* ---- Runtimes and models ---- */

/* The threads and the cache budget, which several models can share. An idle one uses no CPU. */
typedef struct eligo_runtime eligo_runtime;

/* ELIGO_ERR_UNSUPPORTED if this machine lacks the instruction set or the device asked for. */
ELIGO_API eligo_status eligo_runtime_open(eligo_runtime **runtime, const eligo_options *options,
                                          eligo_error **error);
/* A JSON object: "threads", "isa", "available_isas", "cache_size", "device" (which it prefers) and
 * "devices". Those but the CPU have "description", "kind", "free_bytes", "total_bytes" and
 * "eligible" (whether the option "device" allows it). "gpu_note" says why a GPU may be missing. */
ELIGO_API const char *eligo_runtime_info(const eligo_runtime *runtime);
/* Without JSON: "threads", "isa", "device", the number of "devices", and their members by keys such
 * as "devices.1.name". NULL or NaN for any other key. */
ELIGO_API const char *eligo_runtime_text(const eligo_runtime *runtime, const char *key);
ELIGO_API double eligo_runtime_number(const eligo_runtime *runtime, const char *key);
/* The most int8 multiply-adds that its threads can do in a second, which takes a third of a second
 * to measure. 0 for plain C. */
ELIGO_API double eligo_runtime_measure_peak(eligo_runtime *runtime);

typedef enum eligo_count {
    ELIGO_PASSES = 0,           /* that it has run */
    ELIGO_WAITING = 1,          /* calls that wait for its threads or a GPU now */
    ELIGO_PEAK_DEVICE_BYTES = 2 /* the most that its models have held on devices but the CPU */
} eligo_count;

/* 0 for a count that this version does not know. */
ELIGO_API uint64_t eligo_runtime_count(const eligo_runtime *runtime, eligo_count count);
/* Its threads end once its models are closed too. */
ELIGO_API void eligo_runtime_close(eligo_runtime *runtime);

/* Loaded weights. Any number of threads may ask one model at once. They take turns on the runtime's
 * threads: small requests that wait share a pass, and a long pass gives way to a far shorter one.
 */
typedef struct eligo_model eligo_model;

/* Loads a Hugging Face folder, a GGUF file or any part of a split one, on a runtime of its own.
 * The files are untrusted: every size, offset and shape is checked. Fails with
 * ELIGO_ERR_NOT_FOUND, _IO, _FORMAT, _UNSUPPORTED, _ARGUMENT or _MEMORY.
 *
 * Its weights stay open, and may be renamed, deleted or replaced by a rename. Once they are written
 * to, every request fails with ELIGO_ERR_IO: open the model again. */
ELIGO_API eligo_status eligo_model_open(eligo_model **model, const char *path,
                                        const eligo_options *options, eligo_error **error);
/* The same on a shared runtime. The runtime's options in `options` are not read. */
ELIGO_API eligo_status eligo_model_open_on(eligo_model **model, eligo_runtime *runtime,
                                           const char *path, const eligo_options *options,
                                           eligo_error **error);
/* The JSON object of eligo_describe(), with the "device" that it is on, a "device_note" for people
 * where there was a choice, and under "runtime" the object of eligo_runtime_info(). */
ELIGO_API const char *eligo_model_info(const eligo_model *model);
/* The runtime that the model is on. It lasts as long as the model; do not close it. */
ELIGO_API eligo_runtime *eligo_model_runtime(const eligo_model *model);
/* No call on the model may be running. Results outlive it. */
ELIGO_API void eligo_model_close(eligo_model *model);

/* Tells before a download whether a model would open. Its weight files need only their headers.
 * ELIGO_ERR_UNSUPPORTED says that it would not, and ELIGO_ERR_FORMAT may mean that a header is cut
 * short. With `as_base` it need only be a network that an adapter could be merged into. */
ELIGO_API eligo_status eligo_check_headers(const char *path, const eligo_options *options,
                                           int as_base, eligo_error **error);

/* Describes a model from its headers, without loading weights or vocabulary. *json is an object
 * with "name", "family", "inputs", "identity" (of its weights), "full_identity" (of all that its
 * answers depend on), "memory_bytes", "gpu_bytes", "context", "joint" (whether a question's answer
 * depends on the others) and more, and for some models a "notice" to show its users. The caller
 * releases it with eligo_string_free(). Fails as eligo_model_open() does. */
ELIGO_API eligo_status eligo_describe(char **json, const char *path, const eligo_options *options,
                                      eligo_error **error);

/* The same without JSON. */
typedef struct eligo_description eligo_description;

ELIGO_API eligo_status eligo_description_open(eligo_description **description, const char *path,
                                              const eligo_options *options, eligo_error **error);
/* That of a loaded model, with its "device". It lasts as long as the model; do not free it. */
ELIGO_API const eligo_description *eligo_model_description(const eligo_model *model);
/* A member of the JSON by its name, or NULL or NaN where there is none. True is 1 and false 0, and
 * "inputs.image" and "inputs.video" say whether it takes those. "full_identity" is in JSON alone.
 */
ELIGO_API const char *eligo_description_text(const eligo_description *description, const char *key);
ELIGO_API double eligo_description_number(const eligo_description *description, const char *key);
ELIGO_API void eligo_description_free(eligo_description *description);

/* ---- Photos and video ---- */

/* An image or a video, to go with requests. It belongs to no model and never changes, so threads
 * may share it. The calls that make one copy what they are given, check its header, and fail with
 * ELIGO_ERR_MEDIA, _ARGUMENT or _MEMORY. */
typedef struct eligo_medium eligo_medium;

/* From the content of a photo, a PDF or a video file, of up to 1 GiB; docs/media.md lists the
 * formats. An animated picture is a video, and each page of a PDF or TIFF is an image. To answer
 * about a video, a GIF, a BMP or a TIFF, the library runs the programs ffprobe and ffmpeg from the
 * PATH, and for a PDF pdfinfo and pdftoppm. A build without libheif fails with
 * ELIGO_ERR_UNSUPPORTED for HEIC and AVIF. */
ELIGO_API eligo_status eligo_medium_from_bytes(eligo_medium **medium, const void *bytes,
                                               size_t size, eligo_error **error);
/* The same from a file, where "-" is standard input. A video on a disk may have any size: it is not
 * copied, and must not change while it is in use. Also fails with ELIGO_ERR_NOT_FOUND, _IO or
 * _TOO_LONG. */
ELIGO_API eligo_status eligo_medium_from_file(eligo_medium **medium, const char *path,
                                              eligo_error **error);
/* From pixels of three bytes: red, green and blue. `pixels` is the top row, and each next row lies
 * `stride` bytes further, which may be negative; 0 stands for 3 * width. */
ELIGO_API eligo_status eligo_medium_from_rgb(eligo_medium **medium, const void *pixels,
                                             size_t width, size_t height, ptrdiff_t stride,
                                             eligo_error **error);
/* A video made of images of one size, which it shares rather than copies. `rate` is 0.001 to 1000
 * frames a second, or 0 for the model's own (2 for d3). All are read, up to the model's limit (32
 * for d3); more are thinned evenly. In most models frames 0 and 1 form a pair, then 2 and 3, and so
 * on. A pair or frame that an earlier request had is not encoded again. */
ELIGO_API eligo_status eligo_medium_from_frames(eligo_medium **medium, eligo_medium *const *frames,
                                                size_t count, double rate, eligo_error **error);
/* The part of a video file from `from` to `to` seconds after its start, where a `to` of 0 is its
 * end. It shares the file. The limit on a video's length is then the part's, and the model's
 * timestamps start at 0. */
ELIGO_API eligo_status eligo_medium_part(eligo_medium **part, eligo_medium *video, double from,
                                         double to, eligo_error **error);
ELIGO_API int eligo_medium_is_video(const eligo_medium *medium);
/* The content of the file that it was made from. NULL and a *size of 0 for pixels, frames or
 * a part. */
ELIGO_API const void *eligo_medium_bytes(const eligo_medium *medium, size_t *size);
/* The images of a video that was made of frames; 0 and NULL for any other. Do not free a frame. */
ELIGO_API size_t eligo_medium_frame_count(const eligo_medium *medium);
ELIGO_API eligo_medium *eligo_medium_frame(const eligo_medium *medium, size_t index);
/* A WebP picture of about `pixels` pixels at most, to show a person: a photo, a document's first
 * page or a video's middle frame. Release *webp with eligo_string_free(). Fails as a request with
 * this medium would. */
ELIGO_API eligo_status eligo_medium_preview(char **webp, size_t *size, eligo_medium *medium,
                                            size_t pixels, eligo_error **error);

/* The requests and videos that were made with it keep it for as long as they need it. */
ELIGO_API void eligo_medium_free(eligo_medium *medium);

/* ---- Questions ---- */

/* A noul is a yes-or-no question, a choice picks a named option, and a score rates on a scale. */
typedef enum eligo_question_type {
    ELIGO_NOUL = 0,
    ELIGO_CHOICE = 1,
    ELIGO_SCORE = 2
} eligo_question_type;

/* Questions that have been checked once, for any number of requests. They belong to no model and
 * never change, so threads may share them. */
typedef struct eligo_questions eligo_questions;

/* From a request's "questions" object. Fails with ELIGO_ERR_REQUEST, _TOO_LONG or _MEMORY. */
ELIGO_API eligo_status eligo_questions_parse(eligo_questions **questions, const char *json,
                                             size_t length, eligo_error **error);
/* Some of the questions of `from`, in any order: question i is its question indices[i], or its i if
 * `indices` is NULL. Unless `first_options` is NULL, a choice's options are rotated to begin with
 * option first_options[i], which is 0 for other types. Fails with ELIGO_ERR_ARGUMENT or _MEMORY. */
ELIGO_API eligo_status eligo_questions_select(eligo_questions **questions,
                                              const eligo_questions *from, const size_t *indices,
                                              const size_t *first_options, size_t count,
                                              eligo_error **error);
/* Another reference to the same questions, to keep those of a request or a result. Free it too. */
ELIGO_API eligo_questions *eligo_questions_hold(const eligo_questions *questions);
/* The requests, results and selections that were made with them keep them. */
ELIGO_API void eligo_questions_free(eligo_questions *questions);

/* Questions and options go by their places, from 0. Where there is none, these give NULL or 0. A
 * text ends with NUL, but JSON lets it hold one too; `length` may be NULL. */
ELIGO_API size_t eligo_questions_count(const eligo_questions *questions);
ELIGO_API const char *eligo_questions_id(const eligo_questions *questions, size_t question,
                                         size_t *length);
ELIGO_API eligo_question_type eligo_questions_type(const eligo_questions *questions,
                                                   size_t question);
ELIGO_API size_t eligo_questions_option_count(const eligo_questions *questions, size_t question);
/* How many options the questions before this one have. Beyond the last, that is all of them. */
ELIGO_API size_t eligo_questions_offset(const eligo_questions *questions, size_t question);
/* As a reply has it: "false" or "true", a choice's option, or a level's number. */
ELIGO_API const char *eligo_questions_option_key(const eligo_questions *questions, size_t question,
                                                 size_t option, size_t *length);
/* For people: "no" or "yes", a choice's option, or a level's text or else its number. */
ELIGO_API const char *eligo_questions_option_name(const eligo_questions *questions, size_t question,
                                                  size_t option, size_t *length);
/* The names of a question's members that have no meaning, such as a misspelt "criteria". */
ELIGO_API const char *eligo_questions_ignored(const eligo_questions *questions, size_t question,
                                              size_t index);

/* A question's instructions, and an option's description or level: a string's text, "" if there is
 * none, or else JSON. Release *text with eligo_string_free(). */
ELIGO_API eligo_status eligo_questions_instructions(const eligo_questions *questions,
                                                    size_t question, char **text,
                                                    eligo_error **error);
ELIGO_API eligo_status eligo_questions_description(const eligo_questions *questions,
                                                   size_t question, size_t option, char **text,
                                                   eligo_error **error);
/* The "questions" object. Release *json with eligo_string_free(). */
ELIGO_API eligo_status eligo_questions_json(const eligo_questions *questions, char **json,
                                            eligo_error **error);

/* ---- Asking ---- */

/* Answers one System One request. The caller releases *reply with eligo_string_free(). Fails with
 * ELIGO_ERR_REQUEST, _TOO_LONG, _MEDIA, _UNSUPPORTED or _MEMORY, or with _FORMAT or _IO if the
 * model's files prove to be damaged. */
ELIGO_API eligo_status eligo_ask(eligo_model *model, const char *request, size_t length,
                                 char **reply, eligo_error **error);

/* A checked request. It belongs to no model, and can be run any number of times. */
typedef struct eligo_request eligo_request;

/* Copies what it needs from `json`. Fails with ELIGO_ERR_REQUEST, _TOO_LONG, _MEDIA or _MEMORY. */
ELIGO_API eligo_status eligo_request_parse(eligo_request **request, const char *json, size_t length,
                                           eligo_error **error);
/* The same with media beside the JSON, which follow its own. With media, "state" may be left out.
 * `names` may be NULL, and so may any name. A medium that has one is the "part" that exactly one of
 * the request's "assets" must name. */
ELIGO_API eligo_status eligo_request_parse_with(eligo_request **request, const char *json,
                                                size_t length, eligo_medium *const *media,
                                                const char *const *names, size_t count,
                                                eligo_error **error);
/* The same with `questions`, unless that is NULL, in place of any that the JSON has. */
ELIGO_API eligo_status eligo_request_parse_for(eligo_request **request,
                                               const eligo_questions *questions, const char *json,
                                               size_t length, eligo_medium *const *media,
                                               const char *const *names, size_t count,
                                               eligo_error **error);
/* A request without JSON. Its state is a copy of `text`, or null if that is NULL. Fails as
 * eligo_request_parse() does. */
ELIGO_API eligo_status eligo_request_from_text(eligo_request **request,
                                               const eligo_questions *questions, const char *text,
                                               size_t length, eligo_medium *const *media,
                                               size_t media_count, eligo_error **error);
/* The same for a table's row: its state is an object of `count` names, each with a string. */
ELIGO_API eligo_status eligo_request_from_record(eligo_request **request,
                                                 const eligo_questions *questions,
                                                 const char *const *names,
                                                 const char *const *values, size_t count,
                                                 eligo_medium *const *media, size_t media_count,
                                                 eligo_error **error);

/* These last as long as the request; do not free them. Its images come before its videos. */
ELIGO_API const eligo_questions *eligo_request_question_set(const eligo_request *request);
ELIGO_API size_t eligo_request_medium_count(const eligo_request *request);
ELIGO_API eligo_medium *eligo_request_medium(const eligo_request *request, size_t index);
/* A sentence to show its sender, or NULL: that it holds a file in base64 where no model sees it. */
ELIGO_API const char *eligo_request_notice(const eligo_request *request);

#define ELIGO_DIGEST_BYTES 32

/* A SHA-256 of the state, the questions and the media, however the request was made. Requests with
 * equal digests ask the same. It reads all of a video file. A later release may give another. */
ELIGO_API eligo_status eligo_request_digest(const eligo_request *request,
                                            unsigned char digest[ELIGO_DIGEST_BYTES],
                                            eligo_error **error);

/* Takes the place of the model's max-pixels for this request, unless it is 0. A number outside
 * that option's range counts as its nearer end. Call it before the request runs. */
ELIGO_API void eligo_request_set_max_pixels(eligo_request *request, size_t pixels);
/* Makes the request end with ELIGO_ERR_TOO_LONG, before any of it runs, if its prompts together
 * have more tokens than this, or its text more than 8 bytes for each. 0 is no limit. */
ELIGO_API void eligo_request_set_max_tokens(eligo_request *request, size_t tokens);
/* Limits a batch. Those requests of one eligo_run() that have such a limit are counted first, media
 * included. If their input tokens together pass the lowest of the limits, they all end with
 * ELIGO_ERR_TOO_LONG before any of them runs. 0 is no limit. */
ELIGO_API void eligo_request_set_max_batch_tokens(eligo_request *request, size_t tokens);
/* Makes the request end with ELIGO_ERR_DEADLINE unless it is answered within `seconds` from now.
 * Call it before the request runs. */
ELIGO_API void eligo_request_set_deadline(eligo_request *request, double seconds);
/* Makes the request end with ELIGO_ERR_CANCELLED. Safe from any thread or signal handler. */
ELIGO_API void eligo_request_cancel(eligo_request *request);
ELIGO_API void eligo_request_free(eligo_request *request);

typedef struct eligo_result eligo_result;

/* Answers `count` requests together, which is faster than one by one and gives the same bits.
 * Every results[i] is set, and the caller frees each. A request that fails leaves the others
 * unharmed. Returns the status of the first that failed, or ELIGO_OK. */
ELIGO_API eligo_status eligo_run(eligo_model *model, eligo_request *const *requests, size_t count,
                                 eligo_result **results);

/* As eligo_run(), but each result holds features: vectors of the model's "width", for a head to
 * learn from. A sentence encoder, which has "features" in its info, gives the state's vector, of
 * length 1, and no reply. Any other model gives the mean of the state's last hidden rows, then for
 * each question the row that its answer is read from, and its reply too. */
ELIGO_API eligo_status eligo_run_features(eligo_model *model, eligo_request *const *requests,
                                          size_t count, eligo_result **results);
/* NULL and a *count of 0 for any other result. */
ELIGO_API const float *eligo_result_features(const eligo_result *result, size_t *count);

/* Why the request failed, or NULL if it was answered. A failed result has no questions. */
ELIGO_API const eligo_error *eligo_result_error(const eligo_result *result);
/* The reply, as eligo_ask() gives it. It is written at the first call, so it is NULL if memory is
 * short, as well as for a failure. */
ELIGO_API const char *eligo_result_json(const eligo_result *result);
/* One of the reply's "answers". Release *json with eligo_string_free(). */
ELIGO_API eligo_status eligo_result_answer_json(const eligo_result *result, size_t question,
                                                char **json, eligo_error **error);
/* The reply's "model", and the questions that it answers, or NULL. Do not free them. */
ELIGO_API const char *eligo_result_model(const eligo_result *result);
ELIGO_API const eligo_questions *eligo_result_question_set(const eligo_result *result);
ELIGO_API size_t eligo_result_question_count(const eligo_result *result);
/* The probabilities of a question, by its place in the request: false and true for a noul, else
 * the options or levels in request order. NULL and a *count of 0 if there is no such question. */
ELIGO_API const double *eligo_result_probabilities(const eligo_result *result, size_t question,
                                                   size_t *count);

/* From 0 to 1, by the formula of the option "confidence". */
ELIGO_API double eligo_result_confidence(const eligo_result *result, size_t question);

typedef enum eligo_measure {
    ELIGO_INPUT_TOKENS = 0,     /* as in the reply's "usage" */
    ELIGO_CACHED_TOKENS = 1,    /* the longest start of a prompt that the cache supplied */
    ELIGO_TOKENIZE_SECONDS = 2, /* writing and tokenizing the prompts */
    ELIGO_FORWARD_SECONDS = 3,  /* the passes that the request took part in */
    ELIGO_MULTIPLY_ADDS = 4,    /* by the layers' weights, in those passes */
    ELIGO_MEDIA_SECONDS = 5,    /* decoding, resizing and encoding its photos and videos */
    ELIGO_PICTURES = 6,         /* its images, tiles, and frames or pairs of them */
    ELIGO_ENCODED_PICTURES = 7, /* those that had to go through the vision tower */
    ELIGO_QUEUE_SECONDS = 8     /* waiting while others had the threads */
} eligo_measure;

/* 0 for a measure that this version does not know. */
ELIGO_API double eligo_result_measure(const eligo_result *result, eligo_measure measure);
/* The stage of a cascade that answered a question, or NULL. */
ELIGO_API const char *eligo_result_stage(const eligo_result *result, size_t question);
/* If a stage of a cascade failed, so that another's answer stands: its name and why. Else NULL. */
ELIGO_API const char *eligo_result_fallback(const eligo_result *result);
ELIGO_API void eligo_result_free(eligo_result *result);

/* ---- For those who answer requests in ways of their own ---- */

/* An error for eligo_error_free(). `field` and `question` may be NULL. It is never NULL itself: if
 * memory is short, it says that instead. */
ELIGO_API eligo_error *eligo_error_new(eligo_status status, const char *message, const char *field,
                                       const char *question, uint64_t limit);
/* A copy for eligo_string_free(), with a NUL added. NULL when out of memory. */
ELIGO_API char *eligo_string_new(const char *text, size_t length);

/* ELIGO_ERR_CANCELLED or _DEADLINE once the request is no longer wanted, and until then ELIGO_OK.
 */
ELIGO_API eligo_status eligo_request_status(const eligo_request *request);
/* The request's "questions" object. Release *json with eligo_string_free(). */
ELIGO_API eligo_status eligo_request_questions(const eligo_request *request, char **json,
                                               eligo_error **error);
/* The same for its "state", without the media that it held. */
ELIGO_API eligo_status eligo_request_state(const eligo_request *request, char **json,
                                           eligo_error **error);
/* The same for all of the request, with its media as data URLs in "images" and "videos". Fails with
 * ELIGO_ERR_TOO_LONG beyond 48 MiB, and with _UNSUPPORTED for frames that have a rate other than 2,
 * or a part of a video. */
ELIGO_API eligo_status eligo_request_json(const eligo_request *request, char **json,
                                          eligo_error **error);
/* A request with the state, media and limits of `from`, and another "questions" object. It ends
 * when `from` is cancelled or late, and must be freed before that is. */
ELIGO_API eligo_status eligo_request_derive(eligo_request **request, const eligo_request *from,
                                            const char *questions, size_t length,
                                            eligo_error **error);
ELIGO_API eligo_status eligo_request_derive_for(eligo_request **request, const eligo_request *from,
                                                const eligo_questions *questions,
                                                eligo_error **error);

/* A result with the probabilities of each of the request's questions in turn. The options give its
 * "name" and "confidence". Neither of these two returns NULL: the result says what went wrong. */
ELIGO_API eligo_result *eligo_result_new(const eligo_request *request, const double *probabilities,
                                         size_t input_tokens, const eligo_options *options);
ELIGO_API eligo_result *eligo_result_new_failure(eligo_status status, const char *message);
/* These do nothing to a failed result. If memory is short, the last two make it fail. */
ELIGO_API void eligo_result_set_measure(eligo_result *result, eligo_measure measure, double value);
ELIGO_API void eligo_result_set_stage(eligo_result *result, size_t question, const char *stage);
ELIGO_API void eligo_result_set_fallback(eligo_result *result, const char *fallback);

/* ---- What a model reads ---- */

/* A sentence for the user if the model reads only a part of these questions, as Laya does of long
 * ones; or else NULL. It lasts as long as the model. */
ELIGO_API const char *eligo_model_caveat(const eligo_model *model,
                                         const eligo_questions *questions);

/* One prompt, which lasts for the call. `question` is the id of the one that it asks, or NULL if it
 * serves them all. `text` is UTF-8, with control tokens spelled out and each picture as a note in
 * brackets; it may hold NUL bytes. Among the `tokens`, a picture's are negative. */
typedef void eligo_prompt_fn(void *context, const char *question, const char *text, size_t size,
                             const int32_t *tokens, size_t count);

/* Calls `take` for each prompt that the request would run now, and runs none. A question whose
 * answer is known, as one with a single option, may have no prompt. Fails as eligo_run() would. */
ELIGO_API eligo_status eligo_model_prompts(const eligo_model *model, const eligo_request *request,
                                           eligo_prompt_fn *take, void *context,
                                           eligo_error **error);

#ifdef __cplusplus
}
#endif

#endif
