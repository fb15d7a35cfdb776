/* Puts its own file on every descriptor at the worst moment: when the collector has checked the
 * log's descriptor and is about to write to it. */
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DESCRIPTORS = 1000 };

static _Atomic enum { UNARMED, ARMED, WRITER_WAITS, TAKEN } stage;

ssize_t write(int descriptor, const void *bytes, size_t size) {
    if (stage == ARMED && syscall(SYS_gettid) != getpid()) {
        stage = WRITER_WAITS;
        while (stage != TAKEN)
            usleep(1000);
    }
    return syscall(SYS_write, descriptor, bytes, size);
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    host_work("before");
    const int file = open(arguments[1], O_WRONLY | O_CREAT, 0600);
    stage = ARMED;
    while (stage != WRITER_WAITS)
        usleep(1000);
    for (int number = STDERR_FILENO + 1; number < DESCRIPTORS; number++)
        dup2(file, number);
    stage = TAKEN;
    host_work("after");
}
