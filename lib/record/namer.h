/* Has um-record's helper add names to this process's log. Without um-record, these do nothing.
 * Apart from um_namer_find, they are for the writer's thread. */
#ifndef UM_RECORD_NAMER_H
#define UM_RECORD_NAMER_H

#include <stdatomic.h>
#include <stdbool.h>

/* Reads the environment, which the host may later change. */
void um_namer_find(void);
bool um_namer_is_known(void);

/* Asks for the log to be named when the connection closes, even if that is because we were killed.
 * Pass -1 as `connection` at first, and the previous result after that. Returns -1 if no helper
 * answers. */
int um_namer_request(int connection, const char *log_path);

/* In place of a request, where the log could not begin. */
void um_namer_decline(void);

/* Closes the connection and waits for the names, incrementing `progress` meanwhile. */
void um_namer_await(int connection, atomic_uint *progress);

#endif
