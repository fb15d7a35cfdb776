/* Runs a shell, then itself as a child, then becomes itself. */
#include "tests/hosts/host.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    host_work(count > 1 ? arguments[1] : "parent");
    host_print_state();
    if (count > 1)
        return 0;
    const pid_t shell = fork();
    if (shell == 0)
        _exit(execlp("ls", "ls", "/proc/self/fd", NULL));
    int status = 0;
    REQUIRE(waitpid(shell, &status, 0) == shell && status == 0);
    pid_t child;
    char *words[] = {arguments[0], "child", NULL};
    REQUIRE(posix_spawn(&child, words[0], NULL, NULL, words, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    return execl(arguments[0], arguments[0], "successor", NULL);
}
