#include "lib/stacks/modules.h"

#include "lib/base/clock.h"
#include "lib/base/fork_gate.h"
#include "lib/base/hash.h"
#include "lib/base/hex.h"
#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/record/meta.h"
#include "lib/stacks/python.h"
#include "lib/stacks/unwind.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { BUILD_ID_MAX = 64 };

struct module {
    uint64_t start, end, bias;
    uint64_t identity;
    struct um_module_info info;
    char *name;
    char build_id[2 * BUILD_ID_MAX + 1];
    struct stat file;
};

struct snapshot {
    struct module *modules; /* sorted by start, once complete */
    size_t count, capacity;
    uint64_t changes; /* the loader's count of loads and unloads */
    bool is_past_loader, has_failed;
};

struct loader_counts {
    uint64_t loads, unloads;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct snapshot known;
static uint32_t last_id;
static _Atomic uint64_t known_changes, last_check;

static int read_counts(struct dl_phdr_info *info, size_t size, void *counts) {
    (void)size;
    *(struct loader_counts *)counts = (struct loader_counts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

static struct loader_counts loader_counts(void) {
    struct loader_counts counts = {0};
    um_forks_hold();
    dl_iterate_phdr(read_counts, &counts);
    um_forks_release();
    return counts;
}

uint64_t um_modules_unload_count(void) {
    return loader_counts().unloads;
}

static void read_build_id(const char *notes, const ElfW(Phdr) * segment, char *hex) {
    const size_t mask = segment->p_align == 8 ? 7 : 3;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + offset, sizeof note);
        const size_t content = (offset + sizeof note + note.n_namesz + mask) & ~mask;
        if (content + note.n_descsz > segment->p_filesz)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_MAX &&
            note.n_namesz == sizeof "GNU" && !memcmp(notes + offset + sizeof note, "GNU", 4))
            um_hex(notes + content, note.n_descsz, hex);
        offset = (content + note.n_descsz + mask) & ~mask;
    }
}

/* Tools that patch binaries can leave a note outside every mapped segment. */
static bool is_mapped(const struct dl_phdr_info *info, const ElfW(Phdr) * note) {
    for (const ElfW(Phdr) *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
         load++) {
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && note->p_vaddr >= load->p_vaddr &&
            note->p_vaddr + note->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    }
    return false;
}

static bool is_named(const char *path, const char *prefix) {
    const char *const slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static struct module describe(const struct dl_phdr_info *info, bool is_past_loader) {
    struct module module = {.start = UINT64_MAX, .bias = info->dlpi_addr};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &info->dlpi_phdr[i];
        const uint64_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_NOTE && is_mapped(info, segment))
            read_build_id((const char *)start, segment, module.build_id);
        if (segment->p_type == PT_LOAD) {
            module.start = start < module.start ? start : module.start;
            module.end = end > module.end ? end : module.end;
        }
    }
    const char *const name = info->dlpi_name ? info->dlpi_name : "";
    const uint64_t own_code = (uint64_t)um_modules_refresh;
    module.name = calloc(1, strlen(name) + sizeof(void *)); /* um_free_for_host's minimum */
    if (module.name)
        memcpy(module.name, name, strlen(name) + 1);
    module.identity = um_hash_bytes(um_hash_bytes(module.end, name, strlen(name)), module.build_id,
                                    sizeof module.build_id);
    module.info.is_collector =
        (own_code >= module.start && own_code < module.end) || is_named(name, "libumprof");
    /* Binaries that are listed before the loader came with the program, and are never unloaded. Nor
     * are CUDA's libraries. */
    module.info.may_unload = is_past_loader && !module.info.is_collector &&
                             !is_named(name, "libcuda") && !is_named(name, "libcupti");
    module.info.python = um_python_in(info);
    return module;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    struct snapshot *const snapshot = argument;
    snapshot->changes = info->dlpi_adds + info->dlpi_subs;
    if (snapshot->count == snapshot->capacity) {
        const size_t capacity = 2 * snapshot->capacity + 32;
        struct module *const larger = realloc(snapshot->modules, capacity * sizeof *larger);
        snapshot->has_failed = !larger;
        if (!larger)
            return 1;
        snapshot->modules = larger;
        snapshot->capacity = capacity;
    }
    snapshot->modules[snapshot->count] = describe(info, snapshot->is_past_loader);
    snapshot->has_failed = !snapshot->modules[snapshot->count++].name;
    snapshot->is_past_loader |= info->dlpi_addr == getauxval(AT_BASE);
    return snapshot->has_failed;
}

static void snapshot_finish(struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->count; i++)
        um_free_for_host(snapshot->modules[i].name);
    um_free_for_host(snapshot->modules);
}

static int compare_starts(const void *left, const void *right) {
    const struct module *const a = left, *const b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_pc(const void *pc, const void *element) {
    const struct module *const module = element;
    return (*(const uint64_t *)pc >= module->end) - (*(const uint64_t *)pc < module->start);
}

static const struct module *find(const struct snapshot *snapshot, uint64_t pc) {
    if (snapshot->count == 0)
        return NULL;
    return bsearch(&pc, snapshot->modules, snapshot->count, sizeof(struct module), compare_pc);
}

static const struct module *find_same(const struct snapshot *snapshot,
                                      const struct module *module) {
    const struct module *const found = find(snapshot, module->start);
    return found && found->identity == module->identity ? found : NULL;
}

/* Asks the file system, which may be slow, so no lock is held. */
static void locate_file(struct module *module) {
    pthread_mutex_lock(&lock);
    const bool is_known = find_same(&known, module);
    pthread_mutex_unlock(&lock);
    if (is_known)
        return;
    const char *const name = *module->name ? module->name : "/proc/self/exe";
    char *const path = strchr(name, '/') ? realpath(name, NULL) : NULL;
    if (path && stat(path, &module->file) == 0) {
        free(module->name);
        module->name = path;
    } else {
        free(path);
    }
}

static void log_module(const struct module *module, uint64_t absent_at) {
    const struct timespec changed = module->file.st_mtim;
    um_meta(UM_EVENT(absent_at, MODULE, module, .id = module->info.id, .bias = module->bias,
                     .start = module->start, .end = module->end, .path = um_text_of(module->name),
                     .build_id = um_text_of(module->build_id),
                     .file_size = (uint64_t)module->file.st_size,
                     .file_time = (uint64_t)changed.tv_sec * UM_NS_PER_S + changed.tv_nsec));
}

static bool is_only_python(const struct module *module) {
    return module->info.python &&
           (is_named(module->name, "python") || is_named(module->name, "libpython"));
}

static void log_differences(struct snapshot *fresh, uint64_t now) {
    for (size_t i = 0; i < known.count; i++) {
        if (find_same(fresh, &known.modules[i]))
            continue;
        um_meta(UM_EVENT(now, MODULE_GONE, module_gone, .id = known.modules[i].info.id));
        um_unwind_distrust_libunwind(); /* its cache of frame layouts is now stale */
    }
    const uint64_t absent_at = last_check <= now ? last_check : 0;
    for (size_t i = 0; i < fresh->count; i++) {
        struct module *const module = &fresh->modules[i];
        const struct module *const same = find_same(&known, module);
        module->info.id = same ? same->info.id : ++last_id;
        module->info.is_only_python = same ? same->info.is_only_python : is_only_python(module);
        if (!same)
            log_module(module, absent_at);
    }
}

static void rescan(void) {
    struct snapshot fresh = {.is_past_loader = getauxval(AT_BASE) == 0}; /* as under "ld.so app" */
    um_forks_hold();
    dl_iterate_phdr(add_module, &fresh);
    um_forks_release();
    const uint64_t now = um_now();
    if (!fresh.has_failed && fresh.count > 0) {
        qsort(fresh.modules, fresh.count, sizeof *fresh.modules, compare_starts);
        for (size_t i = 0; i < fresh.count; i++)
            locate_file(&fresh.modules[i]);
        pthread_mutex_lock(&lock);
        if (fresh.changes > known.changes) { /* else another thread has logged these changes */
            log_differences(&fresh, now);
            const struct snapshot stale = known;
            known = fresh;
            known_changes = known.changes;
            fresh = stale;
        }
        pthread_mutex_unlock(&lock);
    }
    snapshot_finish(&fresh);
}

void um_modules_refresh(void) {
    const uint64_t now = um_now();
    const struct loader_counts counts = loader_counts();
    if (counts.loads + counts.unloads != known_changes)
        rescan();
    last_check = now;
}

struct um_module_info um_module_at(uint64_t pc) {
    pthread_mutex_lock(&lock);
    const struct module *const module = find(&known, pc);
    const struct um_module_info info =
        module ? module->info : (struct um_module_info){.may_unload = true};
    pthread_mutex_unlock(&lock);
    return info;
}

void um_modules_forget(void) {
    pthread_mutex_init(&lock, NULL);
    UM_ABANDON(known);
    known = (struct snapshot){0};
    last_id = 0;
    known_changes = last_check = 0;
}
