/* Closes every descriptor, and reuses all their numbers, stderr's too, for a file of its own. */
#include "tests/hosts/host.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { DESCRIPTORS = 1000 };

static void *run(void *unused) {
    host_calls("new thread");
    return unused;
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    host_work("before");
    host_print_state();
    const int file = open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0 && pwrite(file, "host's", 6, 0) == 6);
    for (int number = STDERR_FILENO; number < DESCRIPTORS; number++)
        dup2(file, number);

    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
    pthread_join(thread, NULL);
    host_work("after");
    int open_count = 0;
    for (int number = STDERR_FILENO; number < DESCRIPTORS; number++)
        open_count += fcntl(number, F_GETFD) >= 0;
    printf("open: %d, offset: %ld\n", open_count, (long)lseek(file, 0, SEEK_CUR));
}
