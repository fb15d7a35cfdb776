/* The Kokkos Tools hooks that we record. Each also goes to the user's own tool. */
#include "lib/sources/kokkos/kokkos.h"

#include "lib/base/clock.h"
#include "lib/base/command_line.h"
#include "lib/base/table.h"
#include "lib/config/active_options.h"
#include "lib/format/arguments.h"
#include "lib/record/live_arrays.h"
#include "lib/record/meta.h"
#include "lib/record/ranges.h"
#include "lib/record/string_ids.h"
#include "lib/record/writer.h"
#include "lib/sources/kokkos/chain.h"
#include "lib/stacks/stacks.h"

#include <stdio.h>

enum { DEEP_COPY_NAME_BYTES = 1024 };

/* A profile section. Kokkos knows it by our id, and the user's tool by `chained_id`. */
struct section {
    uint64_t id;
    uint64_t range;
    uint32_t name, chained_id;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table sections = {.entry_size = sizeof(struct section)};
static atomic_uint last_section;

/* When the user's tool calls one of its own hooks, the loader sends the call to ours. is_forwarding
 * keeps that from being recorded twice. */
static void push(enum um_range_kind kind, const char *name) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    if (!thread->is_forwarding)
        um_range_push(thread, kind, 0, um_string_id(name));
    um_leave(thread);
}

static void pop(enum um_range_kind kind) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    if (!thread->is_forwarding)
        um_range_pop(thread, kind, 0);
    um_leave(thread);
}

void um_kokkos_attach(int order, uint64_t version, uint32_t count, void *devices) {
    um_kokkos_chain_init(order, version, count, devices);
}

/* CUDA may go on after Kokkos, so the recording does too. */
UM_EXPORT void kokkosp_finalize_library(void) {
    UM_FORWARD(finalize_library, ());
    um_writer_flush();
}

/* Fences would change what is measured. A chained tool gets them unless it declines, as it would
 * from Kokkos. */
UM_EXPORT void kokkosp_request_tool_settings(uint32_t count, struct um_kokkos_settings *settings) {
    um_kokkos_chain_load();
    settings->requires_global_fencing =
        um_chained.begin_parallel_for || um_chained.begin_parallel_reduce ||
        um_chained.begin_parallel_scan || um_chained.push_profile_region;
    UM_FORWARD(request_tool_settings, (count, settings));
}

#define DEFINE_KERNEL_HOOKS(pattern)                                                           \
    UM_EXPORT void kokkosp_begin_##pattern(const char *label, uint32_t device, uint64_t *id) { \
        UM_FORWARD(begin_##pattern, (label, device, id));                                      \
        push(UM_RANGE_KOKKOS_KERNEL, label);                                                   \
    }                                                                                          \
    UM_EXPORT void kokkosp_end_##pattern(uint64_t id) {                                        \
        pop(UM_RANGE_KOKKOS_KERNEL);                                                           \
        UM_FORWARD(end_##pattern, (id));                                                       \
    }
DEFINE_KERNEL_HOOKS(parallel_for)
DEFINE_KERNEL_HOOKS(parallel_reduce)
DEFINE_KERNEL_HOOKS(parallel_scan)

UM_EXPORT void kokkosp_push_profile_region(const char *name) {
    UM_FORWARD(push_profile_region, (name));
    push(UM_RANGE_KOKKOS_REGION, name);
}

UM_EXPORT void kokkosp_pop_profile_region(void) {
    pop(UM_RANGE_KOKKOS_REGION);
    UM_FORWARD(pop_profile_region, ());
}

/* The only sign of a Kokkos built for unified memory is that its CudaSpace Views are managed. */
static void notice_managed_cuda_space(const struct um_kokkos_space *space, const void *data) {
    static atomic_bool is_noticed;
    enum um_memory kind = UM_MEMORY_SYSTEM;
    if (!is_noticed && strncmp(space->name, "Cuda", sizeof space->name) == 0 &&
        um_live_arrays_room_at((uint64_t)data, &kind) > 0 && kind == UM_MEMORY_MANAGED &&
        !atomic_exchange(&is_noticed, true))
        um_property(UM_PROPERTY_MANAGED_CUDA_SPACE, "1");
}

/* Views of every space are logged: with unified memory, even "Cuda" and "Host" may migrate. */
UM_EXPORT void kokkosp_allocate_data(struct um_kokkos_space space, const char *label,
                                     const void *data, uint64_t size) {
    struct um_thread *const thread = data ? um_enter() : NULL;
    if (thread) {
        UM_EMIT_MEMORY(thread, um_now(), PIECE, piece, .thread = thread->id,
                       .address = (uint64_t)data, .bytes = size, .name = um_string_id(label),
                       .stack = um_stack_here(thread), .source = UM_PIECE_KOKKOS);
        notice_managed_cuda_space(&space, data);
        um_leave(thread);
    }
    UM_FORWARD(allocate_data, (space, label, data, size));
}

UM_EXPORT void kokkosp_deallocate_data(struct um_kokkos_space space, const char *label,
                                       const void *data, uint64_t size) {
    UM_FORWARD(deallocate_data, (space, label, data, size));
    struct um_thread *const thread = data ? um_enter() : NULL;
    if (thread) {
        UM_EMIT_MEMORY(thread, um_now(), PIECE_END, piece_end, .thread = thread->id,
                       .address = (uint64_t)data, .source = UM_PIECE_KOKKOS);
        um_leave(thread);
    }
}

UM_EXPORT void kokkosp_begin_deep_copy(struct um_kokkos_space to_space, const char *to_label,
                                       const void *to, struct um_kokkos_space from_space,
                                       const char *from_label, const void *from, uint64_t size) {
    UM_FORWARD(begin_deep_copy, (to_space, to_label, to, from_space, from_label, from, size));
    char name[DEEP_COPY_NAME_BYTES];
    snprintf(name, sizeof name, "deep_copy %.500s <- %.500s", to_label ? to_label : "",
             from_label ? from_label : "");
    push(UM_RANGE_KOKKOS_DEEP_COPY, name);
}

UM_EXPORT void kokkosp_end_deep_copy(void) {
    pop(UM_RANGE_KOKKOS_DEEP_COPY);
    UM_FORWARD(end_deep_copy, ());
}

static void store_section(struct section section) {
    pthread_mutex_lock(&lock);
    struct section *const entry = um_table_put(&sections, section.id);
    if (entry)
        *entry = section;
    pthread_mutex_unlock(&lock);
}

/* Ends its range if one is open, and starts another if asked to. */
static struct section switch_section(uint32_t id, bool should_start, bool should_keep) {
    pthread_mutex_lock(&lock);
    struct section *const entry = um_table_find(&sections, id);
    struct section section = entry ? *entry : (struct section){0};
    if (entry && !should_keep)
        um_table_remove(&sections, entry);
    pthread_mutex_unlock(&lock);
    struct um_thread *const thread = section.name ? um_enter() : NULL;
    if (thread) {
        um_range_end(thread, section.range);
        section.range =
            should_start ? um_range_start(thread, UM_RANGE_KOKKOS_REGION, 0, section.name) : 0;
        if (should_keep)
            store_section(section);
        um_leave(thread);
    }
    return section;
}

UM_EXPORT void kokkosp_create_profile_section(const char *name, uint32_t *id) {
    struct section section = {.id = ++last_section};
    UM_FORWARD(create_profile_section, (name, &section.chained_id));
    struct um_thread *const thread = um_enter();
    if (thread) {
        section.name = um_string_id(name);
        um_leave(thread);
    }
    store_section(section);
    *id = (uint32_t)section.id;
}

UM_EXPORT void kokkosp_start_profile_section(uint32_t id) {
    const struct section section = switch_section(id, true, true);
    UM_FORWARD(start_profile_section, (section.chained_id));
}

UM_EXPORT void kokkosp_stop_profile_section(uint32_t id) {
    const struct section section = switch_section(id, false, true);
    UM_FORWARD(stop_profile_section, (section.chained_id));
}

UM_EXPORT void kokkosp_destroy_profile_section(uint32_t id) {
    const struct section section = switch_section(id, false, false);
    UM_FORWARD(destroy_profile_section, (section.chained_id));
}

UM_EXPORT void kokkosp_profile_event(const char *name) {
    struct um_thread *const thread = um_enter();
    if (thread) {
        UM_EMIT(thread, um_now(), MARK, mark, .thread = thread->id, .name = um_string_id(name));
        um_leave(thread);
    }
    UM_FORWARD(profile_event, (name));
}

static const char *without_arguments(const char *key, const char *value) {
    const struct um_command_line *const command = um_command_line();
    return !um_keeps_arguments() && key && value &&
                   um_repeats_arguments(key, value, command->text, command->program_bytes)
               ? UM_ARGUMENTS_LEFT_OUT
               : value;
}

UM_EXPORT void kokkosp_declare_metadata(const char *key, const char *value) {
    struct um_thread *const thread = um_enter();
    if (thread) {
        um_meta(UM_EVENT(um_now(), METADATA, metadata, um_text_of(key),
                         um_text_of(without_arguments(key, value))));
        um_leave(thread);
    }
    UM_FORWARD(declare_metadata, (key, value));
}

/* String ids start afresh in a forked child, so the parent's sections are no longer recorded. They
 * are still forwarded to the user's tool. */
static void forget(void) {
    if (pthread_mutex_trylock(&lock) != 0)
        sections = (struct um_table){.entry_size = sections.entry_size};
    pthread_mutex_init(&lock, NULL);
    for (struct section *section = NULL; (section = um_table_next(&sections, section));)
        section->name = 0;
}

const struct um_source um_kokkos_source = {.forget = forget};
