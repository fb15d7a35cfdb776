/* Prints what the collector's reader finds in cubins: a line for each kernel, with its name and the
 * offset and size of each parameter, or "?" if they were not understood. */
#include "lib/sources/cupti/cubin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void print_kernel(const struct um_cubin_kernel *kernel, void *unused) {
    (void)unused;
    printf("%s%s", kernel->name, kernel->is_understood ? "" : " ?");
    for (size_t i = 0; i < kernel->count; i++)
        printf(" %d:%d", kernel->parameters[i].offset, kernel->parameters[i].bytes);
    putchar('\n');
}

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        const int file = open(paths[i], O_RDONLY | O_CLOEXEC);
        const size_t bytes = file < 0 ? 0 : (size_t)lseek(file, 0, SEEK_END);
        const void *const image = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
        if (image == MAP_FAILED || !um_cubin_read(image, bytes, print_kernel, NULL)) {
            fprintf(stderr, "%s is no cubin\n", paths[i]);
            return 1;
        }
        close(file);
    }
}
