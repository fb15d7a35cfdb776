/* A well-behaved program, for testing awkward surroundings. Its argument is a number of rounds. */
#include "tests/hosts/host.h"

int main(int count, char **arguments) {
    host_work("work");
    for (long round = count > 1 ? strtol(arguments[1], NULL, 10) : 0; round > 0; round--)
        host_calls("round");
    host_print_state();
    return 7;
}
