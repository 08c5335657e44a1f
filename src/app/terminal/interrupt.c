#include "app/terminal/interrupt.h"

#include <stdatomic.h>

#include "base/program/program.h"

static atomic_bool interrupted;
static _Atomic(eligo_request *) running;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
    eligo_request_cancel(running);
}

void cli_catch_interrupts(void)
{
    el_catch_interrupts(on_interrupt);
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
