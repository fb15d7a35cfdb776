#include "lib/format/naming.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FILES_BYTES = UM_NAMING_FILE_COUNT * sizeof(int) };

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FILES_BYTES)];
};

struct sockaddr_un um_naming_address(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

bool um_naming_is_same_user(int connection) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid();
}

static struct msghdr message_of(struct iovec *data, union control *control) {
    return (struct msghdr){.msg_iov = data,
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof *control};
}

int um_naming_connect(const struct sockaddr_un *address) {
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0 ||
        (connect(connection, (const struct sockaddr *)address, sizeof *address) == 0 &&
         um_naming_is_same_user(connection)))
        return connection;
    close(connection);
    return -1;
}

void um_naming_decline(const struct sockaddr_un *address) {
    const int connection = um_naming_connect(address);
    if (connection >= 0)
        close(connection);
}

bool um_naming_send(int connection, const struct um_naming_request *request) {
    union control control = {.bytes = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(FILES_BYTES), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), request->files, FILES_BYTES);
    struct iovec data = {(void *)&request->max_size, sizeof request->max_size};
    const struct msghdr message = message_of(&data, &control);
    return sendmsg(connection, &message, MSG_NOSIGNAL) > 0;
}

bool um_naming_receive(int connection, struct um_naming_request *request) {
    union control control = {.bytes = {0}};
    struct iovec data = {&request->max_size, sizeof request->max_size};
    struct msghdr message = message_of(&data, &control);
    if (recvmsg(connection, &message, 0) <= 0 || control.header.cmsg_len != CMSG_LEN(FILES_BYTES))
        return false;
    memcpy(request->files, CMSG_DATA(&control.header), FILES_BYTES);
    return true;
}
