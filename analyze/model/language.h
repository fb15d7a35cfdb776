/* The language in which a piece of the program is written, as far as its frames show. */
#ifndef UM_MODEL_LANGUAGE_H
#define UM_MODEL_LANGUAGE_H

#include "analyze/model/profile.h"

/* From Fortran on, they are not of the C family. */
enum language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
    LANGUAGE_RUST,
    LANGUAGE_PYTHON
};

/* By its extension; headers count. */
bool is_source_file(const char *path);

/* That of the innermost frame that tells. */
enum language language_of_stack(const struct profile *profile, uint32_t stack);

/* For allocations without a stack: one outside the C family, if any frame or kernel shows that. */
enum language language_of_run(const struct profile *profile);

#endif
