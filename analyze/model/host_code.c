#include "analyze/model/host_code.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"

static enum host_code bare_code_of(const char *function, const char *module) {
    if (!function)
        return has_prefix(file_name_of(or_empty(module)), "libc.so") ? HOST_BARE_COPY : HOST_OTHER;
    if (strstr(function, "memcpy") || strstr(function, "memmove"))
        return HOST_BARE_COPY;
    return strstr(function, "strncpy") || strstr(function, "strlen") ? HOST_BARE_STRING
                                                                     : HOST_OTHER;
}

static bool mentions_header(const struct profile *profile, uint32_t text) {
    return strstr(or_empty(profile_string(profile, text)), "SharedAlloc") != NULL;
}

enum host_code host_code_of(const struct profile *profile, uint32_t stack) {
    const uint32_t site = stack_from_site(profile, stack);
    const bool has_site = stack_is_users(profile, site);
    for (uint32_t id = stack; id != 0 && !(has_site && id == site);
         id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        if (is_mpi_frame(profile_string(profile, frame->function),
                         profile_string(profile, frame->module)))
            return HOST_MPI;
        if (mentions_header(profile, frame->function) || mentions_header(profile, frame->file))
            return HOST_VIEW_HEADER;
    }
    const struct frame *const frame = stack_frame(profile, stack);
    return !frame || has_site ? HOST_OTHER
                              : bare_code_of(profile_string(profile, frame->function),
                                             profile_string(profile, frame->module));
}

pattern pattern_of_host_code(enum host_code code, bool uses_mpi) {
    return pattern_if(code == HOST_MPI, HOST_IS_MPI) |
           pattern_if(code == HOST_BARE_COPY && uses_mpi, HOST_MAY_BE_MPI);
}

bool is_view_constructor(const char *kernel) {
    return kernel && (has_prefix(kernel, "Kokkos::View::initialization") ||
                      strstr(kernel, "ViewValueFunctor"));
}
