#include "lib/sources/system/block_owner.h"

#include "lib/base/fork_gate.h"
#include "lib/stacks/unwind.h"

#include <link.h>
#include <string.h>

struct module {
    uint64_t start, end;
    const char *name;
};

static struct module hooks_module, allocator_module, collector_module;

static bool holds(const struct module *module, uint64_t pc) {
    return module->start <= pc && pc < module->end;
}

static int match_module(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct module *found = context;
    struct module module = {.start = UINT64_MAX};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uint64_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        module.start = start < module.start ? start : module.start;
        module.end = start + segment->p_memsz;
    }
    if (!holds(&module, found->start))
        return 0;
    const char *slash = strrchr(info->dlpi_name, '/');
    module.name = slash ? slash + 1 : info->dlpi_name;
    *found = module;
    return 1;
}

static struct module module_of(uint64_t pc) {
    struct module module = {.start = pc, .name = ""};
    um_forks_hold();
    dl_iterate_phdr(match_module, &module);
    um_forks_release();
    return module;
}

void um_block_owner_init(const void *hook, const void *allocator) {
    hooks_module = module_of((uintptr_t)hook);
    allocator_module = module_of((uintptr_t)allocator);
    collector_module = module_of((uintptr_t)um_block_owner_init);
}

bool um_is_internal_caller(const void *caller) {
    return holds(&allocator_module, (uintptr_t)caller) ||
           holds(&collector_module, (uintptr_t)caller);
}

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    }
    return false;
}

enum owner { OWNER_PROGRAM, OWNER_TOOLS, OWNER_ITS_CALLER };

static enum owner owner_of(uint64_t pc) {
    static const char *const tools[] = {"libcuda.so", "libcudart.so", "libcupti.so",  "libnvidia-",
                                        "libnvperf",  "libunwind",    "libcudadebug", NULL};
    static const char *const runtimes[] = {"libc.so", "libc-2.",  "libstdc++", "libc++",
                                           "libz.so", "ld-linux", NULL};
    if (holds(&collector_module, pc))
        return OWNER_TOOLS;
    const char *name = module_of(pc).name;
    if (starts_with_any(name, tools))
        return OWNER_TOOLS;
    return starts_with_any(name, runtimes) ? OWNER_ITS_CALLER : OWNER_PROGRAM;
}

bool um_take_program_stack(const void *caller, struct um_origin_call *call) {
    enum owner owner = caller ? owner_of((uintptr_t)caller) : OWNER_PROGRAM;
    if (owner == OWNER_TOOLS)
        return false;
    const size_t count = um_unwind(call->pcs, UM_WATCHED_DEPTH);
    call->depth = 0;
    bool is_past_hook = !caller;
    for (size_t i = 0; i < count; i++) {
        const uint64_t pc = call->pcs[i];
        if (holds(&hooks_module, pc)) {
            is_past_hook = true;
        } else if (is_past_hook) {
            owner = owner == OWNER_ITS_CALLER ? owner_of(pc) : owner;
            call->pcs[call->depth++] = pc;
        }
    }
    if (call->depth == 0 && caller)
        call->pcs[call->depth++] = (uintptr_t)caller;
    return owner != OWNER_TOOLS;
}
