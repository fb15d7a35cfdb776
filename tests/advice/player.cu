/* Plays a program that tests/e2e/programs.py has written to stdin, on the simulated GPU. It prints
 * a sum of all that was read, and the modelled time. One word in each 4 KiB is used. */
#include "workloads/workload.h"

#include <algorithm>
#include <cinttypes>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

constexpr size_t STRIDE = 4 * KiB, SPANS_MAX = 3, LOOKUPS = 48, ROW_BYTES = 512;

/* Longer than the driver's window for thrashing. It is left out of the time that is printed. */
constexpr uint64_t PAUSE_NS = 1000000;

/* mode is 'r' to read, 'u' to read and then add one,  'w' to write the word's offset, or 'z' to
 * write 0. In a kernel it can also be 's', to read LOOKUPS words at random. */
struct Span {
    char *data;
    size_t offset, bytes;
    uint64_t mode;
};

static inline __attribute__((always_inline)) uint64_t use(const Span &span, size_t at) {
    volatile uint32_t *const word = reinterpret_cast<uint32_t *>(span.data + span.offset + at);
    if (span.mode == 'r')
        return *word;
    *word = span.mode == 'u'   ? *word + 1
            : span.mode == 'w' ? static_cast<uint32_t>(span.offset + at)
                               : 0;
    return 0;
}

struct Work {
    Span spans[SPANS_MAX];
    uint64_t is_interleaved;
    uint64_t *sum;
};

static uint64_t look_up(Span span) {
    static std::minstd_rand choose; // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must agree
    span.mode = 'r';
    uint64_t sum = 0;
    for (size_t i = 0; i < LOOKUPS; i++) {
        const size_t at = choose() % ((span.bytes + STRIDE - 1) / STRIDE) * STRIDE;
        sum += use(span, at);
        sim_use(span.data + span.offset + at, std::min(ROW_BYTES, span.bytes - at));
    }
    return sum;
}

static void run_work(void *argument, size_t) {
    Work &work = *static_cast<Work *>(argument);
    size_t longest = 0;
    for (Span &span : work.spans) {
        if (span.mode == 's') {
            *work.sum += look_up(span);
            span.bytes = 0;
        }
        longest = std::max(longest, span.bytes);
    }
    const size_t turn = work.is_interleaved ? 64 * KiB : longest;
    for (size_t start = 0; start < longest; start += turn) {
        for (const Span &span : work.spans) {
            const size_t end = std::min(span.bytes, start + turn);
            if (start < end)
                sim_use(span.data + span.offset + start, end - start);
            for (size_t at = start; at < end; at += STRIDE)
                *work.sum += use(span, at);
        }
    }
}

struct Array {
    std::string kind;
    char *data;
    size_t bytes;
};

class Player {
    std::map<std::string, Array> arrays;
    std::map<std::string, sim_kernel> kernels;
    std::vector<Array> spare; /* of the pool */
    uint64_t gpu_sum = 0, host_sum = 0, paused_ns = 0;

    template <class T> static T next() {
        T value{};
        require(static_cast<bool>(std::cin >> value), "the script ends too soon");
        return value;
    }

    Span next_span() {
        return {arrays.at(next<std::string>()).data, next<size_t>(), next<size_t>(),
                static_cast<uint64_t>(next<char>())};
    }

    void allocate() {
        const auto name = next<std::string>();
        Array array = {next<std::string>(), nullptr, next<size_t>()};
        const auto fit = std::find_if(spare.begin(), spare.end(), [&](const Array &other) {
            return other.bytes == array.bytes;
        });
        if (array.kind == "pooled" && fit != spare.end()) {
            array.data = fit->data;
            spare.erase(fit);
        } else if (array.kind == "device") {
            check(cudaMalloc(&array.data, array.bytes)); // the device line
        } else if (array.kind == "pinned") {
            check(cudaMallocHost(&array.data, array.bytes));
        } else if (array.kind == "host" || array.kind == "bound") {
            array.data = static_cast<char *>(std::malloc(array.bytes));
            if (array.kind == "bound")
                sim_bind(array.data, array.bytes, 0);
        } else {
            check(cudaMallocManaged(&array.data, array.bytes));
        }
        if (array.kind != "device")
            name_array(array.data, name.c_str());
        arrays[name] = array;
    }

    void release(const Array &array) {
        if (array.kind == "pooled")
            spare.push_back(array);
        else if (array.kind == "pinned")
            check(cudaFreeHost(array.data));
        else if (array.kind == "host" || array.kind == "bound")
            std::free(array.data);
        else
            check(cudaFree(array.data));
    }

    void launch() {
        const auto kernel = kernels.try_emplace(next<std::string>()).first;
        kernel->second = {kernel->first.c_str(), run_work, sizeof(Work)};
        Work work = {{}, next<uint64_t>(), &gpu_sum};
        const auto count = next<size_t>();
        require(count <= SPANS_MAX, "a kernel has too many arrays");
        for (size_t i = 0; i < count; i++)
            work.spans[i] = next_span();
        void *argument = &work;
        check(cudaLaunchKernel(static_cast<const void *>(&kernel->second), dim3(1), dim3(1),
                               &argument, 0, nullptr));
    }

    void use_on_host(const Span &span) {
        check(cudaDeviceSynchronize());
        for (size_t at = 0; at < span.bytes; at += STRIDE)
            host_sum += use(span, at);
    }

    void use_through_copy(const Span &span) {
        uint32_t *const word = reinterpret_cast<uint32_t *>(span.data + span.offset);
        uint32_t value = span.mode == 'w' ? static_cast<uint32_t>(span.offset) : peek(word);
        host_sum += span.mode == 'r' ? value : 0;
        value += span.mode == 'u';
        if (span.mode != 'r')
            check(cudaMemcpy(word, &value, sizeof value, cudaMemcpyDefault));
    }

    void hint(bool is_prefetch) {
        const Span span = next_span();
        const int device = next<int>();
        if (is_prefetch)
            PREFETCH(span.data + span.offset, span.bytes, device, nullptr); // the prefetch line
        else
            ADVISE(span.data + span.offset, span.bytes, // the advice line
                   static_cast<cudaMemoryAdvise>(span.mode - '0'), device);
    }

  public:
    void play(const std::string &verb) {
        if (verb == "allocate") {
            allocate();
        } else if (verb == "free") {
            const auto array = arrays.find(next<std::string>());
            release(array->second);
            arrays.erase(array);
        } else if (verb == "kernel") {
            launch();
        } else if (verb == "host") {
            use_on_host(next_span());
        } else if (verb == "copy") {
            use_through_copy(next_span());
        } else if (verb == "memcpy") {
            const Span to = next_span(), from = next_span();
            check(cudaMemcpy(to.data + to.offset, from.data + from.offset, // the copy line
                             to.bytes, cudaMemcpyDefault));
        } else if (verb == "memset") {
            const Span span = next_span();
            check(cudaMemset(span.data + span.offset, 0, span.bytes)); // the memset line
        } else if (verb == "pause") {
            check(cudaDeviceSynchronize());
            sim_pause(PAUSE_NS);
            paused_ns += PAUSE_NS;
        } else if (verb == "gpu") {
            check(cudaDeviceSynchronize());
            check(cudaSetDevice(next<int>()));
        } else {
            require(verb == "prefetch" || verb == "advise", "the script has an unknown verb");
            hint(verb == "prefetch");
        }
    }

    void finish() {
        check(cudaDeviceSynchronize());
        std::printf("%" PRIu64 " %" PRIu64 "\n", gpu_sum + host_sum,
                    sim_modelled_time() - paused_ns);
        for (const auto &named : arrays)
            release(named.second);
    }
};

int main() {
    Player player;
    for (std::string verb; std::cin >> verb;)
        player.play(verb);
    player.finish();
}
