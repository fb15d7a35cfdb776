#include <cstdio>
#include <mutex>
#include <stdexcept>

namespace {
struct announcer {
    const char *name;
    ~announcer() {
        std::printf("destructor ran: %s\n", name);
    }
};
} // namespace

extern "C" void in_cxx_frame(const char *name, void (*body)()) {
    const announcer guard{name};
    body();
}

extern "C" void throw_in_call_once(void (*work)(const char *)) {
    std::once_flag once;
    try {
        std::call_once(once, [work] {
            work("call_once");
            throw std::runtime_error("from call_once");
        });
    } catch (const std::exception &error) {
        std::printf("caught: %s\n", error.what());
    }
}
