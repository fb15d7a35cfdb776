#include "tests/node/host.h"

#include "lib/base/system_files.h"

#include <cuda_runtime_api.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

void *tell(const char *name, void *block, size_t bytes, int line) {
    REQUIRE(block);
    printf("%s %zu %zu %d\n", name, (size_t)block, bytes, line);
    return block;
}

void start_cuda(void) {
    REQUIRE(cudaFree(NULL) == cudaSuccess);
}

struct thread_search {
    const char *name;
    char status[PATH_MAX];
};

static void match_thread(const char *path, const char *name, void *context) {
    (void)name;
    struct thread_search *search = context;
    char status[PATH_MAX];
    struct um_file_text field;
    snprintf(status, sizeof status, "%s/status", path);
    if (um_file_field("", status, "Name", &field) && strcmp(field.text, search->name) == 0)
        memcpy(search->status, status, sizeof status);
}

static long count_sleeps(const char *status) {
    struct um_file_text field;
    return um_file_field("", status, "voluntary_ctxt_switches", &field)
               ? strtol(field.text, NULL, 10)
               : LONG_MAX;
}

/* Returns at once if there is no such thread. */
static void await_rounds(const char *name) {
    enum { ROUNDS = 3 };
    struct thread_search search = {.name = name};
    um_folder_entries("", "/proc/self/task", match_thread, &search);
    const long before = count_sleeps(search.status);
    for (long now = before; now != LONG_MAX && now - before < ROUNDS;
         now = count_sleeps(search.status))
        usleep(5000);
}

void await_empty_rings(void) {
    await_rounds("umprof-faults");
}

void await_sweep(void) {
    await_rounds("umprof-pages");
}
