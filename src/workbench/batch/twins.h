/* Twins are questions that differ only in their ids, where the decider cannot tell them apart. */
#ifndef BT_TWINS_H
#define BT_TWINS_H

#include "kit/common/questions.h"
#include "protocol/description.h"

/* Sets first[i] to the first of question i and its twins. Unless `among` is NULL, only the
 * questions that it marks have any. */
bool bt_find_twins(size_t *first, const eligo_questions *questions, const bool *among,
                   const el_description *decider, el_error *err);

#endif
