#include "analyze/cli/output_name.h"

#include "analyze/base/strings.h"
#include "lib/format/log_head.h"

#define DIGITS "0123456789"

static bool ends_in(const char *name, const char *suffix) {
    const size_t length = strlen(name);
    return length >= strlen(suffix) && strcasecmp(name + length - strlen(suffix), suffix) == 0;
}

/* Whether an extension is only a number, as in report.4211, job.o4211 or run.2024-01-31, but not
 * report.h5. */
static bool is_numbering(const char *extension) {
    const char *const digit = strpbrk(extension, DIGITS);
    return !extension[strspn(extension, DIGITS)] || (digit && strpbrk(digit + 1, DIGITS));
}

enum output_name output_name_of(const char *path, const struct format **format) {
    static const char *const aliases[][2] = {
        {".htm", "html"}, {".pb.gz", "pprof"}, {".trace.json", "trace"}};
    static const char *const neutral[] = {"txt", "log", "out", "err", "diff", "dump", "report"};
    const char *const name = file_name_of(path);
    const char *const dot = strrchr(name + strspn(name, "."), '.');
    const char *extension = dot ? dot + 1 : "";
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        extension = ends_in(name, aliases[i][0]) ? aliases[i][1] : extension;
    for (const struct format *const *known = formats; *known; known++) {
        if (strcasecmp((*known)->name, extension) == 0) {
            *format = *known;
            return NAME_OF_FORMAT;
        }
    }
    bool is_neutral = is_numbering(extension);
    for (size_t i = 0; i < COUNT_OF(neutral); i++)
        is_neutral |= strcasecmp(neutral[i], extension) == 0;
    return is_neutral                     ? NAME_IS_NEUTRAL
           : ends_in(name, UM_LOG_SUFFIX) ? NAME_OF_LOG
                                          : NAME_IS_UNKNOWN;
}
