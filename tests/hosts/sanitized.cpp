/* For building with a sanitizer. With an argument it really leaks a large block. */
#include "tests/hosts/host.h"

#include <cstring>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <thread>
#include <vector>

static void work(bool should_leak) {
    const std::vector<char> large(4 << 20, 1);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("shared");
    for (int i = 0; i < 3000; i++)
        nvtxMarkA(std::to_string(i).c_str());
    nvtxDomainRangePop(domain);
    host_calls("thread");
    if (should_leak)
        std::printf("%d\n", std::malloc(2 << 20) != nullptr); // NOLINT(clang-analyzer-unix.Malloc)
}

int main(int count, char **) {
    host_calls("main");
    REQUIRE(dlopen("libutil.so.1", RTLD_NOW));
    std::thread first(work, count > 1), second(work, false);
    first.join();
    second.join();
}
