#include "workbench/batch/binding.h"

#include <inttypes.h>

#include "base/number.h"
#include "kit/common/errors.h"
#include "protocol/identity.h"

static void hash_text(uint64_t *hash, el_str text)
{
    *hash = el_hash(el_hash(*hash, text.data, text.size), "", 1);
}

void bt_hash_json(uint64_t *hash, const el_json *value)
{
    el_buffer text = {0};
    el_put_json(&text, value, EL_JSON_AS_READ);
    hash_text(hash, el_buffer_str(&text));
    el_buffer_free(&text);
}

/* Frees the text. */
static bool hash_buffer(uint64_t *hash, el_buffer *text, el_error *err)
{
    const bool ok = el_buffer_ok(text, err);
    hash_text(hash, el_buffer_str(text));
    el_buffer_free(text);
    return ok;
}

static bool hash_input(bt_journal *j, const bt_binding *b, el_error *err)
{
    const char *input = b->settings->input;
    for (size_t i = 0; tb_folder_file(b->table, i); i++)
        bt_hash_json(&j->hashes[BT_INPUT], tb_folder_file(b->table, i));
    return !j->checkpoint_path.size || !strcmp(input, "-") || !el_path_is_regular(input) ||
           el_hash_file(&j->hashes[BT_INPUT], input, UINT64_MAX, err);
}

static bool hash_questions_and_rules(uint64_t *hash, const bt_binding *b, el_error *err)
{
    const eligo_questions *questions = b->settings->mapping.question_set;
    eligo_error *error = NULL;
    char *json = NULL;
    if (questions && !el_check(eligo_questions_json(questions, &json, &error), &error, err))
        return false;
    hash_text(hash, el_str_of(json ? json : ""));
    bt_hash_json(hash, b->rules);
    eligo_string_free(json);
    return true;
}

/* The rest of a tb_reading shows in the rows that were done, but these decide the rows to come. */
static void put_reading(el_buffer *text, const tb_reading *r)
{
    if (r->quotes || r->encoding || r->limit || r->sample)
        el_putf(text, " %d %s %zu %zu", (int)r->quotes, r->encoding ? r->encoding : "", r->limit,
                r->sample);
}

static bool hash_settings(uint64_t *hash, const bt_settings *s, el_error *err)
{
    const tb_row_mapping *mapping = &s->mapping;
    el_buffer text = {0};
    el_putf(&text, "%d %d %d %d %zu %s ", s->json, s->all_probabilities, s->lazy,
            mapping->reading.delimiter, mapping->state_count,
            s->confidence ? s->confidence : "standard");
    el_put_double(&text, s->act);
    el_put(&text, " ");
    el_put_double(&text, s->unsure);
    for (size_t i = 0; i < mapping->count; i++)
        el_put_json_string(&text, mapping->columns[i]);
    put_reading(&text, &mapping->reading);
    if (el_is_part(mapping->part))
        el_putf(&text, " from %s to %s", el_decimals(mapping->part.from, 6).text,
                el_decimals(mapping->part.to, 6).text);
    if (s->agree.promise.share > 0)
        el_putf(&text, " agree %s %s %" PRIu64, el_decimals(s->agree.promise.share, 9).text,
                el_decimals(s->agree.promise.confidence, 9).text, s->agree.seed);
    return hash_buffer(hash, &text, err);
}

/* The output holds the names too, as a reply's model and a cascade's stages. */
static void hash_names(uint64_t *hash, const el_description *d)
{
    hash_text(hash, el_str_of(d->name));
    for (size_t i = 0; i < d->inner_count; i++)
        hash_names(hash, &d->inner[i]);
}

/* ---- Version 1 of a checkpoint ---- */

static bool hash_decider_v1(uint64_t *hash, const el_description *d, el_error *err)
{
    const char *texts[] = {d->name, d->fingerprint, d->family, d->readout, d->precision};
    el_buffer json = {0};
    for (size_t i = 0; i < EL_COUNT(texts); i++) {
        if (texts[i])
            el_put_json_string(&json, el_str_of(texts[i]));
        else
            el_put(&json, "null");
        el_put_char(&json, '\0');
    }
    if (d->max_pixels)
        el_putf(&json, "%" PRIu64, d->max_pixels);
    else
        el_put(&json, "null");
    bool ok = hash_buffer(hash, &json, err);
    for (size_t i = 0; ok && i < d->inner_count; i++)
        ok = hash_decider_v1(hash, &d->inner[i], err);
    return ok;
}

static bool check_v1(const bt_journal *j, const bt_binding *b, uint64_t questions_and_rules,
                     el_error *err)
{
    const el_str typed = b->settings->as_typed;
    uint64_t decider = EL_HASH_START;
    return bt_check_hash(j, BT_SETTINGS, el_hash(questions_and_rules, typed.data, typed.size),
                         err) &&
           hash_decider_v1(&decider, b->decider, err) && bt_check_hash(j, BT_DECIDER, decider, err);
}

bool bt_bind(bt_journal *j, const bt_binding *b, el_error *err)
{
    uint64_t *hashes = j->hashes;
    if (!hash_input(j, b, err) || !bt_check_hash(j, BT_INPUT, hashes[BT_INPUT], err) ||
        !hash_questions_and_rules(&hashes[BT_SETTINGS], b, err))
        return false;
    const uint64_t questions_and_rules = hashes[BT_SETTINGS];
    hashes[BT_DECIDER] = el_identity(b->decider);
    hash_names(&hashes[BT_DECIDER], b->decider);
    if (b->student)
        hashes[BT_DECIDER] =
            el_hash(hashes[BT_DECIDER], &(uint64_t){el_identity(b->student)}, sizeof(uint64_t));
    if (!hash_settings(&hashes[BT_SETTINGS], b->settings, err))
        return false;
    if (el_member_number(j->earlier, "version") == 1)
        return check_v1(j, b, questions_and_rules, err);
    return bt_check_hash(j, BT_SETTINGS, hashes[BT_SETTINGS], err) &&
           bt_check_hash(j, BT_DECIDER, hashes[BT_DECIDER], err);
}
