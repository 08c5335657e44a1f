#include "workbench/outage.h"

#include <string.h>

wb_outcome wb_outcome_of(eligo_status status, const el_description *decider)
{
    switch (status) {
    case ELIGO_OK:
    case ELIGO_ERR_ARGUMENT:
    case ELIGO_ERR_REQUEST:
    case ELIGO_ERR_TOO_LONG:
    case ELIGO_ERR_UNSUPPORTED:
    case ELIGO_ERR_MEDIA:
        return WB_SETTLED;
    case ELIGO_ERR_NETWORK:
    case ELIGO_ERR_CANCELLED:
        return WB_OUTAGE;
    case ELIGO_ERR_FORMAT: /* a server's reply that is not valid, or a model's own weights */
        return decider->remote ? WB_SUSPECT : WB_OUTAGE;
    default:
        return WB_SUSPECT;
    }
}

bool wb_is_answering(eligo_decider *decider, const el_description *description,
                     eligo_request *probe, const eligo_questions *questions)
{
    static const char greeting[] = "Hello.";
    eligo_request *own = NULL;
    eligo_result *result;
    if (!probe && eligo_request_from_text(&own, questions, greeting, strlen(greeting), NULL, 0,
                                          NULL) != ELIGO_OK)
        return false;
    const eligo_status status = eligo_decider_run(decider, probe ? &probe : &own, 1, &result);
    eligo_result_free(result);
    eligo_request_free(own);
    return wb_outcome_of(status, description) == WB_SETTLED;
}
