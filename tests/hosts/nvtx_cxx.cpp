// NVTX's C++ interface, around work on managed memory.
#include "tests/hosts/host.h"

#include <nvtx3/nvtx3.hpp>

namespace {
struct physics {
    static constexpr const char *name = "physics";
};
struct collide {
    static constexpr const char *message = "collide";
};

void timestep() {
    NVTX3_FUNC_RANGE();
    const nvtx3::scoped_range_in<physics> range{
        nvtx3::registered_string_in<physics>::get<collide>()};
    nvtx3::mark("marked");
    host_work("work");
}
} // namespace

int main() {
    timestep();
    const nvtx3::unique_range range{L"unique"};
}
