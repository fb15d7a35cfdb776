#include "lib/base/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A higher descriptor would make the kernel grow the host's table just for us. */
enum { DESCRIPTOR_CEILING = 1024 };

int um_descriptor_floor(void) {
    struct rlimit limit;
    const bool is_low =
        getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTOR_CEILING;
    return (is_low ? (int)limit.rlim_cur : DESCRIPTOR_CEILING) * 3 / 4;
}

struct um_descriptor um_descriptor_identify(int number) {
    struct stat status;
    if (number < 0 || fstat(number, &status) != 0)
        return (struct um_descriptor){.number = -1};
    return (struct um_descriptor){number, status.st_dev, status.st_ino};
}

struct um_descriptor um_descriptor_adopt(int number) {
    const int moved = number < 0 ? -1 : fcntl(number, F_DUPFD_CLOEXEC, um_descriptor_floor());
    if (moved >= 0)
        close(number);
    return um_descriptor_identify(moved >= 0 ? moved : number);
}

bool um_descriptor_is_intact(const struct um_descriptor *descriptor) {
    const struct um_descriptor now = um_descriptor_identify(descriptor->number);
    return now.number >= 0 && now.device == descriptor->device && now.inode == descriptor->inode;
}

void um_descriptor_close(struct um_descriptor *descriptor) {
    if (um_descriptor_is_intact(descriptor))
        close(descriptor->number);
    descriptor->number = -1;
}
