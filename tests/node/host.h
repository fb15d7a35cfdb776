/* What the programs of the node tests share. */
#ifndef UM_TESTS_NODE_HOST_H
#define UM_TESTS_NODE_HOST_H

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MIB ((size_t)1 << 20)

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void give_up(const char *condition, const char *file, int line);

/* Tell the test of a block, as "NAME ADDRESS BYTES LINE". */
#define TELL(name, block, bytes) tell(name, block, bytes, __LINE__)
void *tell(const char *name, void *block, size_t bytes, int line);

void start_cuda(void);

/* These wait for whole rounds of the collector's threads, so that no test depends on timing. */
void await_empty_rings(void);
void await_sweep(void);

#ifdef __cplusplus
}
#endif

#endif
