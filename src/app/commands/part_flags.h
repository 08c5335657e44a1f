/* --from and --to, which take a part of a clip. */
#ifndef CLI_PART_FLAGS_H
#define CLI_PART_FLAGS_H

#include "app/commands/args.h"
#include "base/media/video_stream.h"

extern const cli_flag cli_part_flags[];

bool cli_read_part(el_video_part *part, const cli_args *args, el_error *err);

#endif
