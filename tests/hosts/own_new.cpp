/* Replaces the global operator new. */
#include "tests/hosts/host.h"

#include <string>

void *operator new(size_t bytes) {
    return malloc(bytes);
}

void operator delete(void *memory) noexcept {
    free(memory);
}

void operator delete(void *memory, size_t /*bytes*/) noexcept {
    free(memory);
}

int main() {
    host_work(std::string(100, 'w').c_str());
}
