/* How the collector has its log named; see docs/dev/architecture.md.
 *
 * um-record listens on a SOCK_SEQPACKET socket, and starts um-names for each connection. The
 * collector sends a request when its log begins, and another when the log is in its last place.
 * um-names acts on the last request once the collector has shut the socket down or has died. */
#ifndef UM_FORMAT_NAMING_H
#define UM_FORMAT_NAMING_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Holds the socket's name in the abstract namespace. */
#define UM_NAMER_VARIABLE "UMPROF_NAMER"

enum um_naming_file { UM_NAMING_LOG, UM_NAMING_PROGRAM, UM_NAMING_STDERR, UM_NAMING_FILE_COUNT };

struct um_naming_request {
    uint64_t max_size; /* of the log with its names; 0 for any */
    int files[UM_NAMING_FILE_COUNT];
};

struct sockaddr_un um_naming_address(const char *name);

/* Any user can reach or take a name in that namespace, so each side checks the other. */
bool um_naming_is_same_user(int connection);

/* -1 unless the same user is listening there. */
int um_naming_connect(const struct sockaddr_un *address);

/* Connects and hangs up. It tells um-record that there is no log and that the user knows why. */
void um_naming_decline(const struct sockaddr_un *address);

bool um_naming_send(int connection, const struct um_naming_request *request);

/* Fails once the other side has finished. The files are the caller's to close. */
bool um_naming_receive(int connection, struct um_naming_request *request);

#endif
