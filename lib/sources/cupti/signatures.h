/* What is known of each kernel's parameters, from the modules that the program has loaded. */
#ifndef UM_CUPTI_SIGNATURES_H
#define UM_CUPTI_SIGNATURES_H

#include "lib/sources/cupti/driver_call.h"

/* Kokkos copies a large functor to the GPU ahead of the launch, and the kernel's name says so. */
enum um_functor_place { UM_FUNCTOR_NOWHERE, UM_FUNCTOR_IN_CONSTANT, UM_FUNCTOR_IN_GLOBAL };

/* A parameter whose size and alignment let it hold a pointer. */
struct um_parameter {
    uint32_t ordinal, words;
};

/* It never changes, and is never freed. */
struct um_signature {
    uint64_t name_hash, layout_hash;
    enum um_scan_outcome outcome; /* UM_SCANNED if the parameters are known */
    enum um_functor_place functor;
    uint32_t count;
    const struct um_parameter *parameters;
};

/* Changes whenever a function could get another signature. */
extern _Atomic uint64_t um_signatures_version;

void um_signatures_load_module(const CUpti_ModuleResourceData *module);

/* Call it when the driver may reuse handles for other functions. */
void um_signatures_forget_handles(void);

/* Never NULL. `name` is NULL where the call gives none, and the handle must then have been seen
 * with one. It takes a lock. */
const struct um_signature *um_signature_of(const void *handle, const char *name);

um_call_handler um_on_get_function, um_on_get_function_of_kernel, um_on_library_unload;

#endif
