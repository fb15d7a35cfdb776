#include "lib/base/command_line.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static struct um_command_line command;

static void read_command(void) {
    const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? 0 : read(file, command.text, sizeof command.text - 1);
    if (file >= 0)
        close(file);
    command.text[size > 0 ? size : 0] = '\0';
    command.program_bytes = (uint32_t)strlen(command.text);
    for (ssize_t i = 0; i + 1 < size; i++) {
        if (command.text[i] == '\0')
            command.text[i] = ' ';
    }
}

const struct um_command_line *um_command_line(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_command);
    return &command;
}
