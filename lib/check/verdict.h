/* The lines that the check prints. */
#ifndef UM_CHECK_VERDICT_H
#define UM_CHECK_VERDICT_H

#include <stdbool.h>

enum um_verdict {
    UM_VERDICT_OK,
    UM_VERDICT_UNSEEN,  /* nothing was refused, but the check cannot make it happen */
    UM_VERDICT_LIMITED, /* recording works, with less in it */
    UM_VERDICT_FAILED,
};

void um_verdict(enum um_verdict verdict, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool um_any_verdict(enum um_verdict verdict);

#endif
