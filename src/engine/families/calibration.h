/* The temperatures and biases that a model's makers have fitted. */
#ifndef EL_CALIBRATION_H
#define EL_CALIBRATION_H

#include "engine/weights/checkpoint.h"
#include "protocol/request.h"

/* Buckets by a question's number of options. A model uses either the first four or the last three.
 */
enum { EL_TWO, EL_TO_FIVE, EL_TO_TEN, EL_MORE, EL_SMALL, EL_MID, EL_LARGE, EL_BUCKETS };

/* Zeroed, every temperature is 1. */
typedef struct {
    double by_type[ELIGO_SCORE + 1];
    double by_bucket[ELIGO_SCORE + 1][EL_BUCKETS];
    double with_media;
    double score_bias[EL_MAX_LEVELS + 1][EL_MAX_LEVELS]; /* by the number of levels */
} el_calibration;

/* An absent temperature is 1. */
bool el_read_temperature(double *temperature, const el_json *value, el_error *err);

/* Sets the same temperature for all question types. */
bool el_calibrate_all(el_calibration *calibration, const el_json *value, el_error *err);

/* `type` is a question's or "image", and `bucket` is empty or such as "3_5" or "small". */
bool el_calibrate(el_calibration *calibration, el_str type, el_str bucket, const el_json *value,
                  el_error *err);

bool el_bias_level(el_calibration *calibration, el_str levels, size_t level, const el_json *value,
                   el_error *err);

/* Confines every temperature that is set to the range that the laya package serves with. */
void el_clamp_as_laya(el_calibration *calibration);
/* Reads "temperature" and "temperature_by_options" as the laya package and Unsloth write them, so
 * confined, and multiplies every temperature by `factor`. */
bool el_read_laya_temperatures(el_calibration *calibration, const el_json *config, double factor,
                               el_error *err);

/* Reads the keys of a GGUF file. */
bool el_read_calibration(el_calibration *calibration, const el_checkpoint *checkpoint,
                         el_error *err);

double el_temperature(const el_calibration *calibration, const el_question *question, bool media);
double el_bias(const el_calibration *calibration, const el_question *question, size_t option);

#endif
