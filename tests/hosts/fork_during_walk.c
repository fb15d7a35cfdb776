/* Forks while a thread of the collector's is inside dl_iterate_phdr. The child needs that lock. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int visitor(struct dl_phdr_info *, size_t, void *);

static int (*iterate)(visitor *, void *);
static atomic_bool is_walking;

static int linger(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    if (!atomic_exchange(&is_walking, 1))
        usleep(100 * 1000);
    return 1;
}

int dl_iterate_phdr(visitor *visit, void *argument) {
    if (!iterate)
        iterate = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    if (syscall(SYS_gettid) != getpid())
        iterate(linger, NULL);
    return iterate(visit, argument);
}

int main(void) {
    host_calls("start");
    while (!is_walking)
        usleep(1000);
    const pid_t child = fork();
    if (child == 0) {
        alarm(10);
        _exit(dl_iterate_phdr(linger, NULL));
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    puts(WIFEXITED(status) ? "the child ended" : "the child hung");
}
