/* Builds a request from the command line. */
#ifndef CLI_ASK_REQUEST_H
#define CLI_ASK_REQUEST_H

#include "app/commands/args.h"
#include "base/json.h"

/* The flags for the state, for the questions, and for --image and --video. */
extern const cli_flag cli_state_flags[], cli_question_flags[], cli_media_flags[];

/* For a command that has a --questions of its own, which may repeat. */
#define CLI_INLINE_QUESTION_FLAGS (cli_question_flags + 1)

/* Zero it at first, and free it even after a failure. */
typedef struct {
    eligo_request *parsed; /* with its media */
    el_buffer json;        /* if it came from a file */
    const el_json *state;  /* if it came from flags; NULL if they give none */
    el_arena arena;
} cli_request;

/* Reads the request from the file that the arguments name, or from their flags. It needs no model,
 * so errors show before one is downloaded or loaded. */
bool cli_read_request(cli_request *request, const cli_args *args, el_error *err);

/* The same for a file alone; "-" is standard input. */
bool cli_read_request_file(cli_request *request, const char *path, el_error *err);

/* The same from flags alone, for a caller that adds media later: the state is null unless a flag
 * gives it. */
bool cli_read_request_flags(cli_request *request, const cli_args *args, el_error *err);

/* Whether any of cli_question_flags is given. */
bool cli_has_questions(const cli_args *args);

/* The questions that those flags give. The caller frees them. */
bool cli_read_questions(eligo_questions **questions, const cli_args *args, el_error *err);

bool cli_read_nth_questions(eligo_questions **questions, const cli_args *args, size_t number,
                            el_error *err);

void cli_request_free(cli_request *request);

#endif
