/* Conditions on answers, in three-valued logic. */
#ifndef RL_RULE_H
#define RL_RULE_H

#include "kit/common/config_file.h"
#include "kit/common/questions.h"

/* In this order, AND is the minimum and OR is the maximum. */
typedef enum { RL_FALSE, RL_UNKNOWN, RL_TRUE } rl_truth;

/* Zeroed, it has no bounds. */
typedef struct {
    double low, high;
    enum { RL_NONE, RL_OPEN, RL_CLOSED } low_end, high_end;
} rl_range;

typedef struct rl_rule {
    enum { RL_TEST, RL_AND, RL_OR, RL_NOT } kind;
    struct rl_rule *first, *next; /* its first child, and its next sibling */

    /* For RL_TEST. With a label, that option must be the most probable, with a probability in the
     * range. Without one, the range applies to a noul's probability of yes, a score's expected
     * level, or the probability of a choice's winner. */
    el_str question, label;
    rl_range range;
    enum { RL_STAYS_UNKNOWN, RL_MATCHES, RL_FAILS } on_error;
} rl_rule;

/* Reads text such as: team is billing and not (urgent over 0.8 or mood at least 2) */
bool rl_parse(rl_rule **rule, el_config_file *config, const el_json *text);

/* Fails if the rule names a question or an option that is not there, or could never hold. With
 * `has_columns`, a name such as "column amount" that is no question's stands for that column. */
bool rl_check(const rl_rule *rule, const eligo_questions *question_set, bool has_columns,
              el_error *err);

/* Fails if the rule compares a cell of the record with a number, and it holds something else. In a
 * header, each column must be there. */
bool rl_check_record(const rl_rule *rule, const eligo_questions *question_set,
                     const el_json *record, bool is_header, el_error *err);

/* `answers` are the probabilities by question, or NULL for one that is unknown. `record` has the
 * columns: a row, a state, or NULL. A test of an empty cell is false. */
rl_truth rl_evaluate(const rl_rule *rule, const eligo_questions *question_set,
                     const double *const *answers, const el_json *record);

/* The first question without an answer in a part of the rule that is still unknown, or SIZE_MAX if
 * the rule is decided. */
size_t rl_next_question(const rl_rule *rule, const eligo_questions *question_set,
                        const double *const *answers, const el_json *record);

/* Sets used[i] for each question that the rule names. */
void rl_mark_questions(bool *used, const rl_rule *rule, const eligo_questions *question_set);

/* ---- A list of queues ---- */

typedef struct {
    el_config_file file;
    struct {
        rl_rule *rule; /* NULL for "else" */
        const char *name;
        const el_json *source;
    } * queues;
    size_t count;
} rl_queues;

/* Close them even after a failure. */
bool rl_queues_open(rl_queues *queues, const char *path, el_error *err);
bool rl_queues_parse(rl_queues *queues, const char *name, el_str text, el_error *err);
void rl_queues_close(rl_queues *queues);

bool rl_queues_check(const rl_queues *queues, const eligo_questions *question_set, el_error *err);

bool rl_queues_check_record(const rl_queues *queues, const eligo_questions *question_set,
                            const el_json *record, bool is_header, el_error *err);

bool rl_queues_read_columns(const rl_queues *queues, const eligo_questions *question_set);

/* Checks both, and sets *queue as rl_queue_for() does for a result. */
bool rl_queue_of_result(const char **queue, const rl_queues *queues, const eligo_result *result,
                        const el_json *record, el_error *err);

/* The queue that has that name, as the rules spell it, or NULL. */
const char *rl_queue_named(const rl_queues *queues, el_str name);

/* Sets used[i] for each question that any of their rules names. */
void rl_queues_mark_questions(bool *used, const rl_queues *queues,
                              const eligo_questions *question_set);

/* The name of the first queue whose condition is true, or NULL. */
const char *rl_queue_for(const rl_queues *queues, const eligo_questions *question_set,
                         const double *const *answers, const el_json *record);

/* The next question to ask, or SIZE_MAX once no further answer could change rl_queue_for(). */
size_t rl_queues_next_question(const rl_queues *queues, const eligo_questions *question_set,
                               const double *const *answers, const el_json *record);

#endif
