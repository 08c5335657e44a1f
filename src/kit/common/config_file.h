/* A file of settings, in YAML or JSON, whose faults are reported with their lines. */
#ifndef EL_CONFIG_FILE_H
#define EL_CONFIG_FILE_H

#include "kit/common/yaml.h"

typedef struct {
    const char *path;
    const el_json *root;
    const el_yaml_mark *marks;
    el_arena arena; /* holds the values, and whatever the caller adds */
    el_error *err;  /* takes every failure below */
} el_config_file;

/* Close it even after a failure. */
bool el_config_file_open(el_config_file *file, const char *path, el_error *err);
void el_config_file_close(el_config_file *file);

/* Puts the path and the value's line in front of the error that is set, and is false. */
bool el_config_file_blame(const el_config_file *file, const el_json *value);

#define el_config_file_fail(file, value, ...)                    \
    (el_error_set((file)->err, ELIGO_ERR_ARGUMENT, __VA_ARGS__), \
     el_config_file_blame(file, value), false)

/* An array that lives as long as the outline. NULL, with the error set, when out of memory. */
void *el_config_file_new(el_config_file *file, size_t count, size_t size);

/* Fails unless the value is absent, null, or of that type. `what` is its name in a message. */
bool el_expect(const el_config_file *file, const el_json *value, el_json_type type,
               const char *what);

/* Fails unless it is a mapping with none but these keys, which have ", " between them. */
bool el_expect_keys(const el_config_file *file, const el_json *value, const char *what,
                    const char *keys);

/* Fails, and suggests the nearest of the names, which are such a list. */
bool el_refuse_name(const el_config_file *file, const el_json *name, const char *what,
                    const char *names);

/* A mapping's keys as such a list. */
const char *el_list_keys(el_config_file *file, const el_json *object);

/* These read a mapping's member. Without one, the result stays as it is. */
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
