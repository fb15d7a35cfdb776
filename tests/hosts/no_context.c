/* Starts the driver, with or without success, and waits past a tick of the collector's timer. */
#include <cuda.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    printf("%d\n", cuInit(0));
    usleep(1200000);
}
