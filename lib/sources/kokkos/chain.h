/* Kokkos loads one tool, so we forward to the one that the user had set. */
#ifndef UM_KOKKOS_CHAIN_H
#define UM_KOKKOS_CHAIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kokkos's C interface. */
struct um_kokkos_space {
    char name[64];
};
struct um_kokkos_settings {
    bool requires_global_fencing;
    bool padding[255];
};
struct um_kokkos_interface {
    void (*functions[32])(void);
};

/* H(name, parameters, arguments) */
/* clang-format off */
#define UM_KOKKOS_BEGIN(H, name) \
    H(name, (const char *label, uint32_t device, uint64_t *id), (label, device, id))
#define UM_KOKKOS_DATA(H, name)                                                                 \
    H(name, (struct um_kokkos_space space, const char *label, const void *data, uint64_t size), \
      (space, label, data, size))

/* Some tools wrongly declare the interface as a pointer. On x86-64 the struct goes on the stack,
 * and they work only because Kokkos happens to leave its address in the second register. So we pass
 * that register on. */
#ifdef __x86_64__
#define UM_KOKKOS_INTERFACE(H) H(provide_tool_programming_interface, \
    (uint32_t count, void *leftover, struct um_kokkos_interface interface), (count, leftover, interface))
#else
#define UM_KOKKOS_INTERFACE(H) H(provide_tool_programming_interface, \
    (uint32_t count, struct um_kokkos_interface interface), (count, interface))
#endif

#define UM_KOKKOS_RECORDED_HOOKS(H)                                                              \
    H(init_library, (int order, uint64_t version, uint32_t count, void *devices), )              \
    H(finalize_library, (void), )                                                                \
    H(request_tool_settings, (uint32_t count, struct um_kokkos_settings *settings), )            \
    UM_KOKKOS_BEGIN(H, begin_parallel_for) H(end_parallel_for, (uint64_t id), )                  \
    UM_KOKKOS_BEGIN(H, begin_parallel_reduce) H(end_parallel_reduce, (uint64_t id), )            \
    UM_KOKKOS_BEGIN(H, begin_parallel_scan) H(end_parallel_scan, (uint64_t id), )                \
    H(push_profile_region, (const char *name), ) H(pop_profile_region, (void), )                 \
    UM_KOKKOS_DATA(H, allocate_data) UM_KOKKOS_DATA(H, deallocate_data)                          \
    H(begin_deep_copy, (struct um_kokkos_space to_space, const char *to_label, const void *to,   \
                        struct um_kokkos_space from_space, const char *from_label,               \
                        const void *from, uint64_t size), )                                      \
    H(end_deep_copy, (void), )                                                                   \
    H(create_profile_section, (const char *name, uint32_t *id), )                                \
    H(start_profile_section, (uint32_t id), ) H(stop_profile_section, (uint32_t id), )           \
    H(destroy_profile_section, (uint32_t id), )                                                  \
    H(profile_event, (const char *name), )                                                       \
    H(declare_metadata, (const char *key, const char *value), )

#define UM_KOKKOS_FORWARDED_HOOKS(H)                                                             \
    UM_KOKKOS_BEGIN(H, begin_fence) H(end_fence, (uint64_t id), (id))                            \
    H(dual_view_sync, (const char *label, const void *data, bool on_device),                     \
      (label, data, on_device))                                                                  \
    H(dual_view_modify, (const char *label, const void *data, bool on_device),                   \
      (label, data, on_device))                                                                  \
    H(parse_args, (int count, char **arguments), (count, arguments))                             \
    H(print_help, (char *program), (program))                                                    \
    UM_KOKKOS_INTERFACE(H)
/* clang-format on */

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration
#define UM_DECLARE_KOKKOS_HOOK(name, parameters, arguments) void(*name) parameters;
struct um_kokkos_tool {
    UM_KOKKOS_RECORDED_HOOKS(UM_DECLARE_KOKKOS_HOOK)
    UM_KOKKOS_FORWARDED_HOOKS(UM_DECLARE_KOKKOS_HOOK)
};

/* All NULL until um_kokkos_chain_load, and where there is no tool. */
extern struct um_kokkos_tool um_chained;
extern atomic_bool um_is_chain_loaded;
void um_kokkos_chain_load_once(void);

static inline void um_kokkos_chain_load(void) {
    if (!atomic_load_explicit(&um_is_chain_loaded, memory_order_acquire))
        um_kokkos_chain_load_once();
}

void um_kokkos_chain_init(int order, uint64_t version, uint32_t count, void *devices);

/* Between these, NVTX ranges of this thread are left out, as they would repeat Kokkos's own. */
bool um_forwarding_begin(void);
void um_forwarding_end(bool was_forwarding);

#define UM_FORWARD(name, arguments)                            \
    do {                                                       \
        um_kokkos_chain_load();                                \
        if (um_chained.name) {                                 \
            const bool was_forwarding = um_forwarding_begin(); \
            um_chained.name arguments;                         \
            um_forwarding_end(was_forwarding);                 \
        }                                                      \
    } while (0)

#endif
