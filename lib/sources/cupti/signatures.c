/* A launch gives its kernel's name, but not its module. So a name that two modules have given
 * different parameters is ambiguous from then on. */
#include "lib/sources/cupti/signatures.h"

#include "lib/base/hash.h"
#include "lib/base/table.h"
#include "lib/sources/cupti/cubin.h"

#include <stdlib.h>

struct named {
    uint64_t name_hash;
    const struct um_signature *signature;
    bool is_mangled, is_ambiguous;
};

struct handle {
    uint64_t handle, name_hash;
};

static const struct um_signature unknown = {.outcome = UM_UNSCANNED_NO_LAYOUT};
static const struct um_signature ambiguous = {.outcome = UM_UNSCANNED_AMBIGUOUS};

_Atomic uint64_t um_signatures_version;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table names = {.entry_size = sizeof(struct named)};
static struct um_table handles = {.entry_size = sizeof(struct handle)};
static bool has_unread_module;

static uint64_t hash_of(const char *name) {
    return um_hash_bytes(0, name, strlen(name)) | 1;
}

static enum um_functor_place functor_place(const struct um_cubin_kernel *kernel) {
    if (kernel->count == 0 && strstr(kernel->name, "cuda_parallel_launch_constant_memory"))
        return UM_FUNCTOR_IN_CONSTANT;
    if (kernel->count == 1 && kernel->parameters[0].bytes == sizeof(void *) &&
        kernel->parameters[0].offset == 0 &&
        strstr(kernel->name, "cuda_parallel_launch_global_memory"))
        return UM_FUNCTOR_IN_GLOBAL;
    return UM_FUNCTOR_NOWHERE;
}

static const struct um_signature *make_signature(const struct um_cubin_kernel *kernel,
                                                 uint64_t name_hash, uint64_t layout_hash) {
    struct um_signature *const signature =
        malloc(sizeof *signature + kernel->count * sizeof(struct um_parameter));
    if (!signature)
        return &unknown;
    struct um_parameter *const parameters = (struct um_parameter *)(signature + 1);
    *signature = (struct um_signature){name_hash, layout_hash,
                                       kernel->is_understood ? UM_SCANNED : UM_UNSCANNED_NO_LAYOUT,
                                       functor_place(kernel), .parameters = parameters};
    for (uint32_t i = 0; i < kernel->count; i++) {
        const struct um_cubin_parameter given = kernel->parameters[i];
        if (given.bytes >= sizeof(void *) && given.offset % sizeof(void *) == 0)
            parameters[signature->count++] = (struct um_parameter){i, given.bytes / sizeof(void *)};
    }
    return signature;
}

static void add_kernel(const struct um_cubin_kernel *kernel, void *unused) {
    (void)unused;
    const uint64_t layout_hash = um_hash_bytes(kernel->is_understood, kernel->parameters,
                                               kernel->count * sizeof *kernel->parameters);
    struct named *const entry = um_table_put(&names, hash_of(kernel->name));
    if (!entry) {
        has_unread_module = true;
    } else if (entry->signature) {
        entry->is_ambiguous |= entry->signature->layout_hash != layout_hash;
    } else {
        entry->signature = make_signature(kernel, entry->name_hash, layout_hash);
        entry->is_mangled = strncmp(kernel->name, "_Z", 2) == 0;
    }
}

void um_signatures_load_module(const CUpti_ModuleResourceData *module) {
    struct um_shield shield;
    um_shield_raise(&shield);
    pthread_mutex_lock(&lock);
    if (!module || !um_cubin_read(module->pCubin, module->cubinSize, add_kernel, NULL))
        has_unread_module = true;
    um_signatures_version++;
    pthread_mutex_unlock(&lock);
    um_shield_lower(&shield);
}

void um_signatures_forget_handles(void) {
    struct um_shield shield;
    um_shield_raise(&shield);
    pthread_mutex_lock(&lock);
    um_table_finish(&handles);
    um_signatures_version++;
    pthread_mutex_unlock(&lock);
    um_shield_lower(&shield);
}

static void name_handle(const void *handle, uint64_t name_hash) {
    struct handle *const entry = um_table_put(&handles, (uint64_t)handle);
    if (entry)
        entry->name_hash = name_hash;
}

static uint64_t name_of_handle(const void *handle) {
    const struct handle *const entry = um_table_find(&handles, (uint64_t)handle);
    return entry ? entry->name_hash : 0;
}

/* A module that could not be read may hold a kernel of any name, which makes every plain name
 * ambiguous. A mangled name is still safe, as it spells out the parameters' types. */
const struct um_signature *um_signature_of(const void *handle, const char *name) {
    pthread_mutex_lock(&lock);
    const uint64_t name_hash = name ? hash_of(name) : name_of_handle(handle);
    if (name)
        name_handle(handle, name_hash);
    const struct named *const entry = um_table_find(&names, name_hash);
    const struct um_signature *signature = entry ? entry->signature : &unknown;
    if (entry && (entry->is_ambiguous || (has_unread_module && !entry->is_mangled)))
        signature = &ambiguous;
    pthread_mutex_unlock(&lock);
    return signature;
}

/* cuLibraryGetKernel has its parameters in the same places. */
void um_on_get_function(const struct um_driver_call *call) {
    const cuModuleGetFunction_params *const params = call->params;
    if (!um_call_has_succeeded(call))
        return;
    pthread_mutex_lock(&lock);
    name_handle(*params->hfunc, hash_of(params->name));
    pthread_mutex_unlock(&lock);
}

void um_on_get_function_of_kernel(const struct um_driver_call *call) {
    const cuKernelGetFunction_params *const params = call->params;
    if (!um_call_has_succeeded(call))
        return;
    pthread_mutex_lock(&lock);
    name_handle(*params->pFunc, name_of_handle(params->kernel));
    pthread_mutex_unlock(&lock);
}

void um_on_library_unload(const struct um_driver_call *call) {
    (void)call;
    um_signatures_forget_handles();
}
