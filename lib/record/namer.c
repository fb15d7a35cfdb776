#include "lib/record/namer.h"

#include "lib/base/warn.h"
#include "lib/config/active_options.h"
#include "lib/format/naming.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_S = 60 };

static struct sockaddr_un address;

void um_namer_find(void) {
    const char *const name = getenv(UM_NAMER_VARIABLE);
    if (name)
        address = um_naming_address(name);
}

bool um_namer_is_known(void) {
    return address.sun_family == AF_UNIX;
}

int um_namer_request(int connection, const char *log_path) {
    if (connection < 0 && um_namer_is_known())
        connection = um_naming_connect(&address);
    if (connection < 0)
        return -1;
    /* We pass the program as an open file, which stays readable if a build replaces it.
     * /proc/self/exe would be gone once the main thread has ended. */
    const struct um_naming_request request = {
        um_options.max_size,
        {[UM_NAMING_LOG] = open(log_path, O_RDWR | O_CLOEXEC),
         [UM_NAMING_PROGRAM] = open("/proc/thread-self/exe", O_PATH | O_CLOEXEC),
         [UM_NAMING_STDERR] = um_can_warn() ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open("/dev/null", O_WRONLY | O_CLOEXEC)}};
    um_naming_send(connection, &request);
    for (size_t i = 0; i < UM_NAMING_FILE_COUNT; i++) {
        if (request.files[i] >= 0)
            close(request.files[i]);
    }
    return connection;
}

void um_namer_decline(void) {
    if (um_namer_is_known())
        um_naming_decline(&address);
}

void um_namer_await(int connection, atomic_uint *progress) {
    if (connection < 0)
        return;
    shutdown(connection, SHUT_WR);
    struct pollfd answer = {.fd = connection, .events = POLLIN};
    for (int waited_s = 0; waited_s < PATIENCE_S && poll(&answer, 1, 1000) <= 0; waited_s++)
        ++*progress;
    if (!answer.revents)
        um_warn("names are still being added to the log after %d s. Keep the binaries until "
                "um-names has ended.",
                PATIENCE_S);
    close(connection);
}
