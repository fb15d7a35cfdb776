// Calls CUDA while exceptions are in flight, so that two unwinders are at work on one stack.
#include "tests/hosts/host.h"

namespace {
struct cleanup {
    ~cleanup() {
        host_calls("unwinding");
    }
};

void descend(int depth) {
    const cleanup guard;
    if (depth == 0)
        throw depth;
    descend(depth - 1);
}
} // namespace

int main() {
    for (int round = 0; round < 3; round++) {
        try {
            descend(4);
        } catch (int) {
            host_work("handler");
        }
    }
    host_print_state();
}
