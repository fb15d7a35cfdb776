/* Why something could not be done, in one line for the user. */
#ifndef UM_BASE_FAILURE_H
#define UM_BASE_FAILURE_H

#include <stdbool.h>

enum { EXIT_THRESHOLD_PASSED = 1, EXIT_BAD_INPUT = 2, EXIT_INCOMPLETE = 3 };

struct failure {
    char text[2048];
};

void failure_set(struct failure *failure, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For `return FAIL(failure, ...)` in functions that return whether they succeeded. */
#define FAIL(...) (failure_set(__VA_ARGS__), false)

#endif
