/* Ctrl-C and SIGTERM, for commands that run until they are told to stop. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "eligo.h"
#include <stdbool.h>

/* From now on the first of them is only noted. The same one again ends the process. */
void cli_catch_interrupts(void);
bool cli_interrupted(void);

/* Names the request that an interrupt cancels, or none. For the main thread. */
void cli_cancel_on_interrupt(eligo_request *request);

#endif
