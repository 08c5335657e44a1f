/* For the commands that run several deciders: a word about each common flag that none of them
 * uses. */
#ifndef RT_UNUSED_FLAGS_H
#define RT_UNUSED_FLAGS_H

#include "app/commands/args.h"
#include "protocol/description.h"

/* What at least one of the deciders, or of their parts, is. Zeroed, there is none. */
typedef struct {
    bool local, remote, sees, adapter;
    bool has_precision, has_readout, has_family; /* as the flag says, if there is one */
} rt_traits;

void rt_add_traits(rt_traits *traits, const el_description *decider, const cli_args *args);

/* `first` are the traits of the deciders that get --mmproj, --family and --base. */
void rt_say_unused_flags(const cli_args *args, rt_traits all, rt_traits first);

#endif
