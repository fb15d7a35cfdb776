/* Makes as many NVTX ranges as its argument says, never uses CUDA, and prints its thread count. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int count, char **arguments) {
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--) {
        nvtxRangePushA("range");
        nvtxRangePop();
    }
    struct stat tasks;
    if (stat("/proc/self/task", &tasks) != 0)
        return 1;
    printf("%lu\n", (unsigned long)tasks.st_nlink - 2);
}
