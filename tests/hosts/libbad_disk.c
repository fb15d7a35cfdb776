/* A preload under which logs meet a disk that is full after DISK_BYTES, or that takes nothing until
 * the file DISK_WAITS_FOR exists. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_log(int descriptor) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".umlog");
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    const char *const capacity = getenv("DISK_BYTES"), *const gate = getenv("DISK_WAITS_FOR");
    if (is_log(descriptor)) {
        while (gate && access(gate, F_OK) != 0)
            usleep(5000);
        const long room =
            capacity ? strtol(capacity, NULL, 10) - lseek(descriptor, 0, SEEK_END) : LONG_MAX;
        if (room <= 0) {
            errno = ENOSPC;
            return -1;
        }
        size = size < (size_t)room ? size : (size_t)room;
    }
    return syscall(SYS_write, descriptor, bytes, size);
}
