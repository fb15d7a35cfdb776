/* For the workloads that repeat experiments which others ran on real GPUs. Each takes words that
 * choose its variant, and prints how many nanoseconds each phase took. */
#ifndef UM_WORKLOAD_PUBLISHED_H
#define UM_WORKLOAD_PUBLISHED_H

#include "workloads/workload.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <string>

class Variant {
    std::set<std::string> words;

  public:
    Variant(int argc, char **argv, const std::set<std::string> &known)
        : words(argv + 1, argv + argc) {
        require(std::includes(known.begin(), known.end(), words.begin(), words.end()),
                "an argument is none of those that the source lists");
    }

    bool has(const char *word) const {
        return words.count(word) > 0;
    }
};

inline unsigned long long nanoseconds_when_idle() {
    check(cudaDeviceSynchronize());
    ON_SIMULATOR(return sim_modelled_time());
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Work> void time_phase(const char *name, Work work) {
    const unsigned long long start = nanoseconds_when_idle();
    work();
    std::printf("%s %llu\n", name, nanoseconds_when_idle() - start);
}

/* The host's own work takes time too, which keeps the driver from seeing thrashing. */
inline void let_time_pass() {
    check(cudaDeviceSynchronize());
    ON_SIMULATOR(sim_pause(1000000));
}

#endif
