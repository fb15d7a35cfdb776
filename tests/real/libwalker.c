/* Injected into the real driver, the one place where it calls out without a GPU. Reports a View
 * whose label is the stack as glibc walks it. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdint.h>
#include <stdio.h>

enum { FRAMES_MAX = 64 };

struct space {
    char name[64];
};

int InitializeInjection(void);
int InitializeInjection(void) {
    void (*const init)(int, uint64_t, uint32_t, void *) =
        dlsym(RTLD_DEFAULT, "kokkosp_init_library");
    void (*const allocate)(struct space, const char *, const void *, uint64_t) =
        dlsym(RTLD_DEFAULT, "kokkosp_allocate_data");
    void *pcs[FRAMES_MAX];
    char label[FRAMES_MAX * 20] = "";
    const int count = backtrace(pcs, FRAMES_MAX);
    for (int i = 0, length = 0; i < count; i++)
        length += snprintf(label + length, sizeof label - length, "%lx ", (unsigned long)pcs[i]);
    init(0, 0, 0, NULL);
    allocate((struct space){"Host"}, label, label, 1);
    return 1;
}
