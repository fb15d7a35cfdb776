/* The logs through which a job's processes share their names.
 *
 * They are the first few logs of the run that its folder lists, so that a process of a large job
 * reads few files. Their processes take turns. The first to end resolves the addresses of all of
 * them and keeps those in its log, where the rest of the job finds them. A turn is a lock, which
 * ends with its holder and leaves no file. */
#ifndef UM_NAMER_PEERS_H
#define UM_NAMER_PEERS_H

#include "analyze/base/memory.h"

#include <stdbool.h>

struct peers {
    VECTOR(int) logs; /* open, and without our own */
    int folder;
    int first_log; /* by name; it may be our own */
    bool includes_us;
};

void peers_find(struct peers *peers, const char *log_path);

/* Ends our turn. */
void peers_finish(struct peers *peers);

/* Fails only while another process has the turn. */
bool peers_take_turn(const struct peers *peers);
void peers_end_turn(const struct peers *peers);

#endif
