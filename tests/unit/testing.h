/* cmocka, and the model that the C tests run. */
#ifndef TESTING_H
#define TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* It needs the headers above. */
#include <cmocka.h>

#include "eligo.h"

#define SAMPLE_REQUEST                                                                             \
    "{\"state\":{\"text\":\"Cafe\\u0301 order 4471 was charged twice\",\"total\":12.5},"           \
    "\"questions\":{\"team\":{\"type\":\"choice\",\"criteria\":{\"a\":\"x\",\"b\":null,\"c\":1}}," \
    "\"urgent\":{\"type\":\"noul\",\"instructions\":\"Is it urgent?\"}}}"

/* One red pixel. */
#define DOT_PNG \
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
#define NOUL_MEMBER "\"questions\":{\"q\":{\"type\":\"noul\"}}"
#define PHOTO_REQUEST "{\"images\":[\"" DOT_PNG "\"]," NOUL_MEMBER "}"

/* The models are in the folder where the tests run; tests/CMakeLists.txt writes them. */
#define TINY_FOLDER "models/tiny"
#define TINY_CHAT "models/tiny-llama"
#define TINY_GGUF "models/tiny.gguf"

static inline eligo_model *open_model(const char *path, const char *threads)
{
    eligo_options *options = eligo_options_new(NULL);
    eligo_model *model;
    assert_int_equal(eligo_options_set(options, "threads", threads, NULL), ELIGO_OK);
    assert_int_equal(eligo_model_open(&model, path, options, NULL), ELIGO_OK);
    eligo_options_free(options);
    return model;
}

/* Inlined, it makes gcc 12 take the reply for a pointer to the variable that received it. */
__attribute__((noinline, unused)) static char *ask_sample(eligo_model *model)
{
    char *reply;
    if (eligo_ask(model, SAMPLE_REQUEST, strlen(SAMPLE_REQUEST), &reply, NULL) != ELIGO_OK)
        abort();
    return reply;
}

#endif
