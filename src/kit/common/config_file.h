/* A configuration file in YAML or JSON, with typed accessors whose errors give the line number. */
#ifndef EL_CONFIG_FILE_H
#define EL_CONFIG_FILE_H

#include "kit/common/yaml.h"

typedef struct {
    const char *path;
    const el_json *root;
    const el_yaml_mark *marks;
    el_arena arena; /* holds the values, and whatever the caller adds */
    el_error *err;  /* receives the errors of all the functions below */
    bool is_legacy; /* it was taken for Windows-1252 */
} el_config_file;

/* Close it even after a failure. */
bool el_config_file_open(el_config_file *file, const char *path, el_error *err);
bool el_config_file_parse(el_config_file *file, const char *name, el_str text, el_error *err);
void el_config_file_close(el_config_file *file);

/* Prefixes the error that is already set with the path and the value's line. Returns false. */
bool el_config_file_blame(const el_config_file *file, const el_json *value);

#define el_config_file_fail(file, value, ...)                    \
    (el_error_set((file)->err, ELIGO_ERR_ARGUMENT, __VA_ARGS__), \
     el_config_file_blame(file, value), false)

/* Allocates a zeroed array in the file's arena. NULL, with the error set, when out of memory. */
void *el_config_file_new(el_config_file *file, size_t count, size_t size);

/* Fails unless the value is absent, null, or of that type. `what` is its name in a message. */
bool el_expect(const el_config_file *file, const el_json *value, el_json_type type,
               const char *what);

/* Fails unless it is a mapping with no other keys than `keys`, a list such as "a, b, c". */
bool el_expect_keys(const el_config_file *file, const el_json *value, const char *what,
                    const char *keys);

/* Fails with "there is no ...", and suggests a near match from `names`, a list such as "a, b,
 * c". */
bool el_refuse_name(const el_config_file *file, const el_json *name, const char *what,
                    const char *names);

/* A mapping's keys as a list such as "a, b, c". */
const char *el_list_keys(el_config_file *file, const el_json *object);

/* These read a mapping's member. If it is absent or null, the output keeps its value. */
bool el_take_text(const el_config_file *file, const el_json *object, const char *key,
                  const char **text);
bool el_take_number(const el_config_file *file, const el_json *object, const char *key, double min,
                    double max, double *number);
bool el_take_count(const el_config_file *file, const el_json *object, const char *key, size_t max,
                   size_t *count);
bool el_take_flag(const el_config_file *file, const el_json *object, const char *key, bool *flag);
bool el_take_word(const el_config_file *file, const el_json *object, const char *key,
                  const char *words, size_t *index);

/* Fails if the member is absent or null. */
bool el_require(const el_config_file *file, const el_json *object, const char *key);

/* Fails if "version" is there, and is not from 1 to `latest`. */
bool el_check_version(const el_config_file *file, const el_json *object, size_t latest);

#endif
