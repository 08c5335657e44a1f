#include "protocol/orders.h"

#include <assert.h>

void el_put_question(el_buffer *out, const el_request *request, size_t index, size_t start)
{
    const el_question *q = &request->questions[index];
    if (!start) {
        el_put_member_json(out, q->id, q->given);
        return;
    }
    assert(q->type == ELIGO_CHOICE && start < q->option_count);
    el_put_json_key(out, q->id);
    el_put(out, "{\"type\":\"choice\"");
    if (q->instructions)
        el_put_member_json(out, el_str_of("instructions"), q->instructions);
    el_put(out, ",\"criteria\":{");
    for (size_t i = 0; i < q->option_count; i++) {
        const el_option *option = &q->options[(start + i) % q->option_count];
        el_put_member_json(out, option->key, option->description);
    }
    el_put(out, "}}");
}
