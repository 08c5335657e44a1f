/* urgent [MODEL]: the probability that a message is urgent. */
#include <eligo_kit.h>
#include <stdio.h>
#include <string.h>

static int fail(const eligo_error *error)
{
    fprintf(stderr, "urgent: %s\n", eligo_error_message(error));
    return 1;
}

static const char json[] =
    "{\"state\": \"The shop has been down for an hour, and we are losing orders.\","
    " \"questions\": {\"urgent\": {\"type\": \"noul\", \"instructions\": \"Is this urgent?\"}}}";

int main(int argc, char **argv)
{
    eligo_decider *decider = NULL;
    eligo_request *request = NULL;
    eligo_result *result = NULL;
    eligo_error *error = NULL;
    size_t count;
    int status = 0;

    if (eligo_request_parse(&request, json, strlen(json), &error) != ELIGO_OK ||
        eligo_decider_open(&decider, NULL, argc > 1 ? argv[1] : "d3-lite", NULL, &error) !=
            ELIGO_OK)
        status = fail(error);
    else if (eligo_decider_run(decider, &request, 1, &result) != ELIGO_OK)
        status = fail(eligo_result_error(result));
    else /* a noul's probabilities are those of no and yes */
        printf("urgent: %.3f\n", eligo_result_probabilities(result, 0, &count)[1]);

    eligo_result_free(result);
    eligo_request_free(request);
    eligo_decider_close(decider);
    eligo_error_free(error);
    return status;
}
