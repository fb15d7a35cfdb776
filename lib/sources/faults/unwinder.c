#include "lib/sources/faults/unwinder.h"

#include "lib/stacks/unwind.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(F) F(elf_begin) F(elf_cntl) F(dwfl_begin) F(dwfl_end)                   \
    F(dwfl_linux_proc_report) F(dwfl_report_end) F(dwfl_attach_state) F(dwfl_getthread_frames)  \
    F(dwfl_frame_pc) F(dwfl_addrmodule) F(dwfl_thread_state_registers)                          \
    F(dwfl_thread_state_register_pc)
/* clang-format on */

#define DECLARE_FUNCTION(name) __typeof__(name) *(name);
static struct { LIBDW_FUNCTIONS(DECLARE_FUNCTION) } libdw;

static bool is_loaded;
static Dwfl *modules;
static unsigned long long loader_changes;

static struct {
    const struct um_raw_fault *fault;
    uint64_t *pcs;
    size_t count, capacity;
} walk;

bool um_fault_unwinder_load(void) {
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    is_loaded = library != NULL;
#define LOAD_FUNCTION(name) is_loaded = is_loaded && (libdw.name = dlsym(library, #name));
    LIBDW_FUNCTIONS(LOAD_FUNCTION)
    return is_loaded;
}

/* libdw's own finder would keep descriptors, which the host may close and reuse. */
static int map_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf) {
    (void)module, (void)data, (void)base, (void)file_name;
    struct stat status;
    if (name[0] != '/' || stat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return -1;
    *elf = libdw.elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (*elf)
        libdw.elf_cntl(*elf, ELF_C_FDREAD);
    close(descriptor);
    return -1;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file_name, const char *link, GElf_Word crc, char **found) {
    (void)module, (void)data, (void)name, (void)base;
    (void)file_name, (void)link, (void)crc, (void)found;
    return -1;
}

static pid_t no_next_thread(Dwfl *dwfl, void *context, void **thread) {
    (void)dwfl, (void)context, (void)thread;
    return 0;
}

static bool any_thread(Dwfl *dwfl, pid_t id, void *context, void **thread) {
    (void)dwfl, (void)id, (void)context, (void)thread;
    return true;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context) {
    (void)dwfl, (void)context;
    const struct um_raw_fault *fault = walk.fault;
    const uint64_t offset = address - fault->registers[UM_DWARF_SP];
    if (offset > fault->stack_bytes || fault->stack_bytes - offset < sizeof *word)
        return false;
    memcpy(word, fault->stack + offset, sizeof *word);
    *word = um_strip_pc(*word); /* it may be a signed return address */
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context) {
    (void)context;
    Dwarf_Word registers[UM_DWARF_REGISTERS];
    for (size_t i = 0; i < UM_DWARF_REGISTERS; i++)
        registers[i] = um_strip_pc(walk.fault->registers[i]);
    libdw.dwfl_thread_state_register_pc(thread, walk.fault->pc);
    return libdw.dwfl_thread_state_registers(thread, 0, UM_DWARF_REGISTERS, registers);
}

static int count_changes(struct dl_phdr_info *module, size_t size, void *changes) {
    (void)size;
    *(unsigned long long *)changes = module->dlpi_adds + module->dlpi_subs;
    return 1;
}

void um_fault_unwinder_refresh(void) {
    static const Dwfl_Callbacks files = {.find_elf = map_file, .find_debuginfo = no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = no_next_thread,
        .get_thread = any_thread,
        .memory_read = read_stack,
        .set_initial_registers = set_registers,
    };
    unsigned long long changes = 0;
    dl_iterate_phdr(count_changes, &changes);
    if (!is_loaded || (modules && changes == loader_changes))
        return;
    loader_changes = changes;
    libdw.dwfl_end(modules);
    modules = libdw.dwfl_begin(&files);
    const pid_t self = (pid_t)syscall(SYS_gettid);
    if (modules && (libdw.dwfl_linux_proc_report(modules, self) != 0 ||
                    libdw.dwfl_report_end(modules, NULL, NULL) != 0 ||
                    !libdw.dwfl_attach_state(modules, NULL, self, &threads, NULL))) {
        libdw.dwfl_end(modules);
        modules = NULL;
    }
}

static int keep_frame(Dwfl_Frame *frame, void *context) {
    (void)context;
    Dwarf_Addr pc;
    /* Without unwind tables libdw guesses by frame pointer, which can lead anywhere. */
    if (!libdw.dwfl_frame_pc(frame, &pc, NULL) ||
        (walk.count > 0 && !libdw.dwfl_addrmodule(modules, pc)))
        return DWARF_CB_ABORT;
    walk.pcs[walk.count++] = pc;
    return walk.count < walk.capacity ? DWARF_CB_OK : DWARF_CB_ABORT;
}

size_t um_fault_unwind(const struct um_raw_fault *fault, uint64_t *pcs, size_t capacity) {
    walk.fault = fault;
    walk.pcs = pcs;
    walk.count = 0;
    walk.capacity = capacity;
    pcs[0] = fault->pc;
    if (modules)
        libdw.dwfl_getthread_frames(modules, (pid_t)fault->thread, keep_frame, NULL);
    return walk.count > 0 ? walk.count : 1;
}
