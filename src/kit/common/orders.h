/* Reorderings of a choice's options, for averaging out position bias. Each order is a rotation, and
 * the rotations are evenly spaced. A score's levels and a noul's outcomes have only one order. */
#ifndef EL_ORDERS_H
#define EL_ORDERS_H

#include "kit/common/questions.h"
#include "protocol/questions.h"

enum { EL_MAX_ORDERS = EL_MAX_OPTIONS };

/* How many of the wanted orders the question has. */
static inline size_t el_order_count(const el_question_ref *q, size_t wanted)
{
    return q->type == ELIGO_CHOICE ? el_min(wanted, q->option_count) : 1;
}

/* The index of the option that comes first in an order; 0 if the question has no such order. */
static inline size_t el_order_start(const el_question_ref *q, size_t order, size_t wanted)
{
    const size_t count = el_order_count(q, wanted);
    return order < count ? order * q->option_count / count : 0;
}

#endif
