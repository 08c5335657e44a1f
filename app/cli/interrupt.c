#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool interrupted;
static _Atomic(eligo_request *) running;

static void note(int number)
{
    (void)number;
    interrupted = true;
    eligo_request_cancel(running);
}

void cli_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool cli_interrupted(void)
{
    return interrupted;
}

void cli_cancel_on_interrupt(eligo_request *request)
{
    running = request;
    if (interrupted)
        eligo_request_cancel(request);
}
