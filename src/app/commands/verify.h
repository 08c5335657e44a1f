/* eligo info --verify */
#ifndef CLI_VERIFY_H
#define CLI_VERIFY_H

#include "app/commands/session.h"

extern const cli_flag cli_verify_flags[];

/* Runs the requests of the file that --answers names, and prints how far the model's answers are
 * from those in it. Fails if any is beyond its tolerance. */
bool cli_verify(cli_session *session, const cli_args *args, el_error *err);

#endif
