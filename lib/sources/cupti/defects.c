#include "lib/sources/cupti/defects.h"

#include "lib/record/meta.h"
#include "lib/sources/cupti/library.h"

#include <dlfcn.h>

enum { CUPTI_12_5 = 23, CUPTI_13_0 = 130000, TURING = 75 };

static bool defines(const Dl_info *module, const char *symbol) {
    void *const library = dlopen(module->dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *const address = dlsym(library ? library : RTLD_DEFAULT, symbol);
    Dl_info found;
    return address && dladdr(address, &found) && found.dli_fbase == module->dli_fbase;
}

/* Whether the program has its own operator new. One from a C++ runtime lies in a binary that
 * defines set_new_handler, and one from an allocator in a binary that defines malloc. */
static bool replaces_operator_new(void) {
    Dl_info found;
    void *const function = dlsym(RTLD_DEFAULT, "_Znwm");
    const bool is_replaced = function && dladdr(function, &found) &&
                             !defines(&found, "_ZSt15set_new_handlerPFvvE") &&
                             !defines(&found, "malloc");
    dlerror();
    return is_replaced;
}

void um_defects_check_host(void) {
    if (replaces_operator_new())
        um_note_and_warn(UM_NOTE_NOT_RECORDED,
                         "This program replaces the global operator new. If that calls "
                         "cudaMallocManaged, CUPTI can hang; give your classes or containers an "
                         "allocator of their own instead.");
}

void um_defects_check_version(void) {
    if (um_cupti.version == CUPTI_13_0)
        um_note_and_warn(UM_NOTE_OLD_CUPTI,
                         "CUPTI 13.0 can crash while it hands over records. Name the one of CUDA "
                         "13.0 Update 1 or later with --cupti.");
}

void um_defects_check_gpu(bool reaches_system_memory, int capability) {
    if (reaches_system_memory && um_cupti.version > 0 && um_cupti.version < CUPTI_12_5)
        um_note_and_warn(UM_NOTE_OLD_CUPTI,
                         "Before 12.5, CUPTI's Unified Memory records are unreliable on machines "
                         "with HMM or ATS, such as this one. Name a newer CUPTI with --cupti.");
    if (capability < TURING && um_cupti.version >= CUPTI_13_0)
        um_note_and_warn(UM_NOTE_NOT_RECORDED,
                         "CUPTI 13 does not support Volta and older GPUs, such as this one. Name "
                         "a libcupti.so.12 with --cupti.");
}
