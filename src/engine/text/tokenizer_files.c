/* Reading a tokenizer from tokenizer.json or GGUF metadata. */
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "engine/text/tokenizer_tables.h"

static bool unsupported(el_error *err, const char *part, el_str name)
{
    return el_fail(err, ELIGO_ERR_UNSUPPORTED,
                   "the %s \"%.*s\" is not supported, only BERT's WordPiece, mmBERT's BPE, and the "
                   "byte-level BPE of Qwen, SmolLM2 and ModernBERT",
                   part, EL_SHOW(name));
}

/* A merge is written "a b" or ["a", "b"]. */
static bool add_merges(el_vocabulary *vocabulary, const el_json *merges, el_error *err)
{
    for (size_t i = 0; i < el_json_size(merges, EL_JSON_ARRAY); i++) {
        const el_str both = el_json_str(&merges->items[i]);
        const char *space = memchr(both.data, ' ', both.size);
        el_str left = el_json_str(el_json_at(&merges->items[i], 0));
        el_str right = el_json_str(el_json_at(&merges->items[i], 1));
        if (space) {
            left = (el_str){both.data, (size_t)(space - both.data)};
            right = (el_str){space + 1, both.size - left.size - 1};
        }
        if (!el_vocabulary_add_merge(vocabulary, left, right, err))
            return false;
    }
    return true;
}

/* An added token is markup, which no user's text may yield, or else text. */
typedef enum { ORDINARY, ADDED_MARKUP, ADDED_TEXT } token_kind;

static bool is_letters(el_str spelling)
{
    for (size_t i = 0; i < spelling.size; i++)
        if ((spelling.data[i] | 32) < 'a' || (spelling.data[i] | 32) > 'z')
            return false;
    return true;
}

static bool add_token(el_tokenizer *t, uint64_t id, el_str spelling, token_kind kind, el_error *err)
{
    const bool letters = kind != ORDINARY && is_letters(spelling);
    const bool word = spelling.size && (letters || kind == ADDED_TEXT);
    const bool fresh = id < t->vocabulary.id_limit && !t->vocabulary.tokens[id].size;
    if (word && fresh && t->word_count == MAX_WORDS)
        return unsupported(err, "513th added word", spelling);
    if (word && fresh) {
        t->words[t->word_count++] = (int32_t)id;
        t->starts_word[(unsigned char)*spelling.data] = true;
    }
    /* Other added text is not spelled in the byte-level alphabet, so it stays out of the merges. */
    const bool merges = kind == ORDINARY || letters || (word && t->kind == EL_METASPACE_BPE);
    return el_vocabulary_add(&t->vocabulary, id, spelling, !merges, err);
}

static bool init_vocabulary(el_tokenizer *t, size_t id_limit, size_t tokens, const el_json *merges,
                            el_error *err)
{
    const bool ok = el_vocabulary_init(&t->vocabulary, id_limit, tokens,
                                       el_json_size(merges, EL_JSON_ARRAY), err);
    t->vocabulary.plain_spelling = t->kind != EL_BYTE_LEVEL_BPE;
    return ok;
}

/* The last step for either kind of BPE. */
static bool finish_bpe(el_tokenizer *t, const el_json *merges, el_split split, el_error *err)
{
    if (t->kind == EL_METASPACE_BPE)
        el_vocabulary_use_byte_fallback(&t->vocabulary);
    return add_merges(&t->vocabulary, merges, err) &&
           (t->kind == EL_METASPACE_BPE || el_splitter_open(&t->splitter, split, err));
}

/* ---- tokenizer.json ---- */

static el_str type_of(const el_json *step)
{
    return el_json_str(el_json_get(step, "type"));
}

static bool recognise_split(el_split *split, const el_json *pre, el_error *err)
{
    const el_json *steps = el_json_get(pre, "pretokenizers");
    const size_t count = steps ? el_json_size(steps, EL_JSON_ARRAY) : 1;
    const el_json *first = count == 2 ? el_json_at(steps, 0) : NULL;
    const el_json *bytes = steps ? el_json_at(steps, count - 1) : pre;
    const el_str pattern = el_json_str(el_json_get(el_json_get(first, "pattern"), "Regex"));
    if (count > 2 || !el_str_is(type_of(bytes), "ByteLevel") ||
        el_json_truthy(el_json_get(bytes, "add_prefix_space")))
        return unsupported(err, "pre-tokenizer", type_of(pre));

    if (!el_json_is(el_json_get(bytes, "use_regex"), EL_JSON_FALSE)) {
        *split = first ? EL_SPLIT_SMOLLM : EL_SPLIT_GPT2;
        return !first || el_json_truthy(el_json_get(first, "individual_digits")) ||
               unsupported(err, "pre-tokenizer", type_of(first));
    }
    for (*split = 0; *split <= EL_SPLIT_GPT2; (*split)++)
        if (el_str_is(pattern, el_split_pattern(*split)))
            return true;
    return unsupported(err, "split pattern", pattern);
}

/* Normalising a space to U+2581, which begins the text and every word, as in mmBERT. */
static bool check_metaspace(const el_json *json, el_error *err)
{
    const el_json *normalizer = el_json_get(json, "normalizer"),
                  *pre = el_json_get(json, "pre_tokenizer");
    if (!el_json_is_nothing(normalizer) &&
        !(el_str_is(type_of(normalizer), "Replace") &&
          el_str_is(el_json_str(el_json_get(el_json_get(normalizer, "pattern"), "String")), " ") &&
          el_str_is(el_json_str(el_json_get(normalizer, "content")), EL_METASPACE)))
        return unsupported(err, "normalizer", type_of(normalizer));
    return (el_str_is(el_json_str(el_json_get(pre, "replacement")), EL_METASPACE) &&
            el_str_is(el_json_str(el_json_get(pre, "prepend_scheme")), "always") &&
            !el_json_is(el_json_get(pre, "split"), EL_JSON_FALSE) &&
            el_json_truthy(el_json_get(el_json_get(json, "model"), "byte_fallback")) &&
            !el_json_truthy(el_json_get(el_json_get(json, "model"), "ignore_merges"))) ||
           unsupported(err, "variant of the pre-tokenizer", type_of(pre));
}

/* Chat models have markup such as <think> that is not called special. */
static token_kind kind_of_added(const el_tokenizer *t, const el_json *token)
{
    const bool is_text = t->kind == EL_METASPACE_BPE ||
                         (el_json_truthy(el_json_get(token, "normalized")) &&
                          !el_str_starts(el_json_str(el_json_get(token, "content")), "<"));
    return is_text && !el_json_truthy(el_json_get(token, "special")) ? ADDED_TEXT : ADDED_MARKUP;
}

static bool add_json_tokens(el_tokenizer *t, const el_json *plain, const el_json *added,
                            const el_json *more, el_error *err)
{
    uint64_t id;
    for (size_t i = 0; i < el_json_size(added, EL_JSON_ARRAY); i++) {
        const el_json *token = &added->items[i];
        if (!el_json_unsigned(el_json_get(token, "id"), &id))
            return el_fail(err, ELIGO_ERR_FORMAT, "added token %zu has no id", i);
        if (!add_token(t, id, el_json_str(el_json_get(token, "content")), kind_of_added(t, token),
                       err))
            return false;
    }
    for (size_t i = 0; i < el_json_size(more, EL_JSON_OBJECT); i++) {
        const el_str spelling = el_json_str(el_json_get(el_json_value(more, i), "content"));
        if (el_parse_unsigned(el_json_key(more, i), &id) &&
            !add_token(t, id, spelling, kind_of_added(t, el_json_value(more, i)), err))
            return false;
    }
    for (size_t i = 0; i < el_json_size(plain, EL_JSON_OBJECT); i++) {
        if (!el_json_unsigned(el_json_value(plain, i), &id))
            return el_fail(err, ELIGO_ERR_FORMAT, "token \"%.*s\" has no id",
                           EL_SHOW(el_json_key(plain, i)));
        if (!add_token(t, id, el_json_key(plain, i), ORDINARY, err))
            return false;
    }
    return true;
}

static bool read_wordpiece(el_tokenizer *t, const el_json *json, size_t id_limit, el_error *err)
{
    const el_json *plain = el_json_get(el_json_get(json, "model"), "vocab");
    const el_json *added = el_json_get(json, "added_tokens");
    for (size_t i = 0; i < el_json_size(added, EL_JSON_ARRAY); i++)
        if (!el_json_truthy(el_json_get(&added->items[i], "special")))
            return unsupported(err, "added word",
                               el_json_str(el_json_get(&added->items[i], "content")));
    const size_t count = el_json_size(plain, EL_JSON_OBJECT) + el_json_size(added, EL_JSON_ARRAY);
    t->kind = EL_WORDPIECE;
    return init_vocabulary(t, id_limit, count, NULL, err) &&
           add_json_tokens(t, plain, added, NULL, err) &&
           el_wordpiece_read(&t->wordpiece, json, &t->vocabulary, err);
}

/* Sets *split too, unless the family has. */
static bool read_byte_level(el_tokenizer *t, const el_json *json, const el_json *config,
                            el_split *split, el_error *err)
{
    const el_json *model = el_json_get(json, "model"),
                  *normalizer = el_json_get(json, "normalizer");
    if (el_json_truthy(el_json_get(model, "byte_fallback")))
        return unsupported(err, "BPE setting", el_str_of("byte_fallback"));
    t->whole_pieces = el_json_truthy(el_json_get(model, "ignore_merges"));
    t->nfc = !el_json_is_nothing(normalizer);
    if (t->nfc && !el_str_is(type_of(normalizer), "NFC"))
        return unsupported(err, "normalizer", type_of(normalizer));
    /* transformers rebuilds the splitter of this class, whatever pattern the file stores. */
    if (*split == EL_SPLIT_FROM_FILE &&
        el_str_starts(el_json_str(el_json_get(config, "tokenizer_class")), "Qwen2Tokenizer"))
        *split = EL_SPLIT_QWEN2;
    return *split != EL_SPLIT_FROM_FILE ||
           recognise_split(split, el_json_get(json, "pre_tokenizer"), err);
}

static bool read_json(el_tokenizer *t, const el_json *json, const el_json *config, el_split split,
                      size_t id_limit, el_error *err)
{
    static const char switches[][32] = {"end_of_word_suffix", "continuing_subword_prefix"};
    const el_json *model = el_json_get(json, "model");
    const el_json *plain = el_json_get(model, "vocab"), *merges = el_json_get(model, "merges");
    const el_json *added = el_json_get(json, "added_tokens");
    const el_json *more = el_json_get(config, "added_tokens_decoder");
    if (el_str_is(type_of(model), "WordPiece"))
        return read_wordpiece(t, json, id_limit, err);
    if (!el_str_is(type_of(model), "BPE"))
        return unsupported(err, "model", type_of(model));
    for (size_t i = 0; i < EL_COUNT(switches); i++)
        if (el_json_truthy(el_json_get(model, switches[i])))
            return unsupported(err, "BPE setting", el_str_of(switches[i]));
    if (el_str_is(type_of(el_json_get(json, "pre_tokenizer")), "Metaspace"))
        t->kind = EL_METASPACE_BPE;
    const size_t count = el_json_size(plain, EL_JSON_OBJECT) + el_json_size(added, EL_JSON_ARRAY) +
                         el_json_size(more, EL_JSON_OBJECT);
    return (t->kind == EL_METASPACE_BPE ? check_metaspace(json, err)
                                        : read_byte_level(t, json, config, &split, err)) &&
           init_vocabulary(t, id_limit, count, merges, err) &&
           add_json_tokens(t, plain, added, more, err) && finish_bpe(t, merges, split, err);
}

/* ---- GGUF ---- */

static bool add_gguf_tokens(el_tokenizer *t, const el_json *tokens, const el_json *types,
                            token_kind user_defined, el_error *err)
{
    enum { NORMAL = 1, CONTROL = 3, USER_DEFINED = 4, BYTE = 6 };
    for (size_t id = 0; id < el_json_size(tokens, EL_JSON_ARRAY); id++) {
        uint64_t type;
        el_json_unsigned(&types->items[id], &type);
        const bool ordinary = type == NORMAL || (type == BYTE && t->kind == EL_METASPACE_BPE);
        const token_kind added = type == CONTROL ? ADDED_MARKUP : user_defined;
        if ((ordinary || type == CONTROL || type == USER_DEFINED) &&
            !add_token(t, id, el_json_str(&tokens->items[id]), ordinary ? ORDINARY : added, err))
            return false;
    }
    return true;
}

static bool read_gguf(el_tokenizer *t, const el_json *metadata, el_split split, size_t id_limit,
                      el_error *err)
{
    static const char names[EL_SPLIT_COUNT][8] = {"qwen2", "qwen35", "lfm2", "gpt-2", "smollm"};
    const el_str model = el_json_str(el_json_get(metadata, "tokenizer.ggml.model"));
    const el_str pre = el_json_str(el_json_get(metadata, "tokenizer.ggml.pre"));
    const el_json *tokens = el_json_get(metadata, "tokenizer.ggml.tokens");
    const el_json *types = el_json_get(metadata, "tokenizer.ggml.token_type");
    const el_json *merges = el_json_get(metadata, "tokenizer.ggml.merges");
    const bool modernbert = el_str_is(pre, "modern-bert"), mmbert = el_str_is(pre, "mmbert");
    if (!el_str_is(model, "gpt2"))
        return unsupported(err, "tokenizer.ggml.model", model);
    for (el_split s = 0; split == EL_SPLIT_FROM_FILE && s < EL_SPLIT_COUNT; s++)
        if (el_str_is(pre, names[s]) || (modernbert && s == EL_SPLIT_GPT2))
            split = s;
    if (split == EL_SPLIT_FROM_FILE && !mmbert)
        return unsupported(err, "tokenizer.ggml.pre", pre);
    t->kind = mmbert ? EL_METASPACE_BPE : EL_BYTE_LEVEL_BPE;
    t->whole_pieces = split == EL_SPLIT_LFM2;
    /* Qwen's tokenizers and ModernBERT's all normalise, though only recent converters say so. */
    t->nfc = split == EL_SPLIT_QWEN2 || split == EL_SPLIT_QWEN35 || modernbert ||
             el_json_truthy(el_json_get(metadata, "tokenizer.ggml.normalizer.nfc"));
    const size_t count = el_json_size(tokens, EL_JSON_ARRAY);
    if (el_json_size(types, EL_JSON_ARRAY) != count)
        return el_fail(err, ELIGO_ERR_FORMAT, "tokenizer.ggml.token_type does not list %zu tokens",
                       count);
    return init_vocabulary(t, id_limit, count, merges, err) &&
           add_gguf_tokens(t, tokens, types, modernbert || mmbert ? ADDED_TEXT : ADDED_MARKUP,
                           err) &&
           finish_bpe(t, merges, split, err);
}

/* ---- Either ---- */

static bool give_up(el_tokenizer **tokenizer, el_error *err)
{
    if (!*tokenizer)
        return el_fail_memory(err);
    el_tokenizer_close(*tokenizer);
    *tokenizer = NULL;
    return el_fail_in(err, "tokenizer");
}

bool el_tokenizer_from_json(el_tokenizer **tokenizer, const el_json *json, const el_json *config,
                            el_split split, size_t id_limit, el_error *err)
{
    *tokenizer = el_new(1, sizeof **tokenizer);
    return (*tokenizer && read_json(*tokenizer, json, config, split, id_limit, err)) ||
           give_up(tokenizer, err);
}

bool el_tokenizer_from_gguf(el_tokenizer **tokenizer, const el_json *metadata, el_split split,
                            size_t id_limit, el_error *err)
{
    *tokenizer = el_new(1, sizeof **tokenizer);
    return (*tokenizer && read_gguf(*tokenizer, metadata, split, id_limit, err)) ||
           give_up(tokenizer, err);
}

void el_tokenizer_close(el_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    el_vocabulary_free(&tokenizer->vocabulary);
    el_splitter_close(tokenizer->splitter);
    free(tokenizer);
}
