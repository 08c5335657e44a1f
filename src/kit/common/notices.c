#include "kit/common/notices.h"

#include "kit/common/questions.h"
#include <string.h>

enum { MAX_NOTICES = 10 };

void el_put_question_notices(el_buffer *out, const eligo_questions *questions)
{
    const char *key;
    size_t count = 0;
    for (size_t q = 0; q < eligo_questions_count(questions); q++) {
        for (size_t i = 0; count <= MAX_NOTICES && (key = eligo_questions_ignored(questions, q, i));
             i++) {
            const size_t start = out->size;
            if (count++ == MAX_NOTICES)
                el_put(out, "more members of the questions are ignored");
            else
                el_putf(out,
                        "questions.%.*s: \"%.*s\" is ignored; a question has type, instructions "
                        "and criteria",
                        EL_SHOW(el_question_at(questions, q).id), EL_SHOW(el_str_of(key)));
            if (!out->failed)
                el_utf8_make_printable(out->data + start);
            el_put(out, "\n");
        }
    }
}

void el_put_request_notices(el_buffer *out, const eligo_request *request)
{
    el_put_question_notices(out, eligo_request_question_set(request));
    if (eligo_request_notice(request))
        el_putf(out, "%s\n", eligo_request_notice(request));
}

void el_put_guess_notice(el_buffer *out, const eligo_decider *decider)
{
    const char *notice =
        eligo_description_text(eligo_model_description(eligo_decider_model(decider)), "notice");
    if (notice && strstr(notice, "--family"))
        el_putf(out, "the model %s\n", notice);
}

void el_put_notices_member(el_buffer *out, el_str lines)
{
    if (!lines.size)
        return;
    el_put(out, ",\"notices\":[");
    while (lines.size) {
        el_put_json_comma(out);
        el_put_json_string(out, el_str_next(&lines, '\n'));
    }
    el_put(out, "]");
}
