#include "analyze/cli/commands.h"

int main(int count, char **arguments) {
    return um_report(count, arguments, &(struct team){.size = 1});
}
