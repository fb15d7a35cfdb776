/* Keeps the log's table of loaded binaries up to date. Hold no lock of ours while calling these. */
#ifndef UM_STACKS_MODULES_H
#define UM_STACKS_MODULES_H

#include <stdbool.h>
#include <stdint.h>

struct um_module_info {
    uint32_t id; /* 0 for an address in no module */
    bool is_collector;
    bool may_unload;
    bool is_only_python;            /* false for a program that has the interpreter linked in */
    const struct um_python *python; /* the interpreter that it holds, or NULL */
};

/* Logs what was loaded and unloaded since the last call. Cheap if nothing was. */
void um_modules_refresh(void);

/* As of the last refresh. */
struct um_module_info um_module_at(uint64_t pc);

/* Changes whenever the loader unloads anything. */
uint64_t um_modules_unload_count(void);

void um_modules_forget(void);

#endif
