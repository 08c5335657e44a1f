/* Ctrl-C and SIGTERM, for commands that run until they are told to stop. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "eligo.h"
#include <stdbool.h>

/* After this, the first signal only sets cli_interrupted(). The same signal again ends the
 * process. */
void cli_catch_interrupts(void);
bool cli_interrupted(void);

/* Sets the request that an interrupt cancels, or NULL for none. Call it on the main thread only. */
void cli_cancel_on_interrupt(eligo_request *request);

#endif
