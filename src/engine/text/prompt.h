/* Writing prompts.
 *
 * A prompt is text in an el_buffer, in which each control token stands between two EL_MARK bytes.
 * That byte never occurs in UTF-8, and requests are checked to be UTF-8, so no user text can spell
 * a control token. */
#ifndef EL_PROMPT_H
#define EL_PROMPT_H

#include "engine/text/tokenizer.h"

#define EL_MARK "\xFF"
#define EL_CONTROL(spelling) EL_MARK spelling EL_MARK

/* ChatML. EL_CHAT_OPEN is a system turn and the start of the user's, EL_CHAT_CLOSE ends that and
 * starts the assistant's, and EL_NO_THINKING is an empty thinking block. */
#define EL_CHAT_OPEN(system)   \
    EL_CONTROL("<|im_start|>") \
    "system\n" system EL_CONTROL("<|im_end|>") "\n" EL_CONTROL("<|im_start|>") "user\n"
#define EL_CHAT_CLOSE EL_CONTROL("<|im_end|>") "\n" EL_CONTROL("<|im_start|>") "assistant\n"
#define EL_NO_THINKING EL_CONTROL("<think>") "\n\n" EL_CONTROL("</think>") "\n\n"

#define EL_NO_INSTRUCTIONS "Choose the best matching option."

/* Writes a string as it is, and any other value as JSON. */
void el_put_content(el_buffer *prompt, const el_json *value, el_json_style style);

/* Writes a name with spaces for its underscores. */
void el_put_with_spaces(el_buffer *prompt, el_str name);

/* Whether a value is there, and is neither null nor "". */
bool el_is_given(const el_json *value);

/* Writes content that is given, or else the fallback. */
void el_put_or(el_buffer *prompt, const el_json *value, el_json_style style, el_str fallback);

/* Writes a prefix and then content that is given, or else nothing. */
void el_put_given(el_buffer *prompt, const char *prefix, const el_json *value, el_json_style style);

/* Moves what has been written since `from` into a buffer of its own, to be written again in another
 * form. The caller frees it. */
el_buffer el_take_back(el_buffer *prompt, size_t from);

/* Appends the prompt's tokens, and empties it for the next. */
bool el_prompt_flush(el_buffer *prompt, const el_tokenizer *tokenizer, el_tokens *out,
                     el_error *err);

#endif
