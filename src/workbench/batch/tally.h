/* How often each answer was given, and how much work was saved. */
#ifndef BT_TALLY_H
#define BT_TALLY_H

#include "base/json.h"
#include "base/map.h"

/* Zeroed, it is empty. */
typedef struct {
    struct bt_count {
        el_str column, value;
        uint64_t count;
    } * counts; /* a column's counts are adjacent */
    size_t size, capacity;
    bool is_partial; /* some answers went uncounted */
    el_map places;   /* by a column, NUL and a value: its index, unless that has moved since */
    el_buffer key;
    el_arena arena;
} bt_tally;

/* Beyond 4,096 different answers, or when memory is short, a new one goes uncounted. */
void bt_count(bt_tally *tally, el_str column, el_str value, uint64_t more);

uint64_t bt_count_of(const bt_tally *tally, const char *column, const char *value);

/* Writes the tally as {"column": {"value": count}}. */
void bt_put_tally(el_buffer *out, const bt_tally *tally);
void bt_read_tally(bt_tally *tally, const el_json *written);

void bt_tally_free(bt_tally *tally);

/* The work that a run did not have to do. */
typedef struct {
    uint64_t reused_rows;      /* got the answers of an identical row */
    uint64_t reused_questions; /* in the other rows, got the answer of an identical question */
    uint64_t spared_questions; /* were left empty by a lazy run */
} bt_savings;

/* As members of a JSON object. One that is absent is read as 0. */
void bt_put_savings(el_buffer *out, const bt_savings *savings);
void bt_read_savings(bt_savings *savings, const el_json *object);

#endif
