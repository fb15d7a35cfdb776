/* The guest's first process. It runs each line of /commands, whose words are separated by tabs and
 * start with variables, and prints the logs in hex. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { WORDS_MAX = 64, NOBODY = 65534 };

static void run(char *line) {
    char *words[WORDS_MAX + 1] = {0};
    size_t count = 0;
    for (char *word = strtok(line, "\t\n"); word && count < WORDS_MAX;
         word = strtok(NULL, "\t\n")) {
        if (count == 0 && strchr(word, '='))
            putenv(word);
        else
            words[count++] = word;
    }
    if (count > 0 && setuid(NOBODY) == 0)
        execv(words[0], words);
    perror("init");
    _exit(127);
}

static void print_logs(void) {
    glob_t found;
    if (glob("/logs/*/*.umlog", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *log = fopen(found.gl_pathv[i], "r");
        printf("\nLOG %s ", found.gl_pathv[i]);
        for (int byte; log && (byte = getc(log)) != EOF;)
            printf("%02x", byte);
        putchar('\n');
    }
}

int main(void) {
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
    mount("tmpfs", "/logs", "tmpfs", 0, NULL);
    mount("/driver", "/proc/driver", NULL, MS_BIND, NULL);
    FILE *commands = fopen("/commands", "re");
    for (char line[4096]; commands && fgets(line, sizeof line, commands);) {
        if (fork() == 0)
            run(line);
        int status = -1;
        wait(&status);
        printf("\nSTATUS %d\n", status);
        fflush(stdout);
    }
    print_logs();
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_AUTOBOOT);
}
