#include "analyze/symbols/variable.h"

#include "analyze/base/memory.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define NAME "[A-Za-z_][A-Za-z0-9_]*"
#define VARIABLE "(" NAME "(\\." NAME "|->" NAME "|\\[[A-Za-z0-9_]+])*)"
#define CAST "(\\([^()]*\\) *|(static|reinterpret)_cast<[^()]*>\\( *)?"
#define ALLOCATOR "[A-Za-z0-9_:.>-]*([Aa]lloc|memalign)[A-Za-z0-9_]* *(<[^()]*>)?\\("

/* `auto x = make()` is left out, as x need be no pointer. The last form is a View's. */
static const struct {
    const char *pattern;
    size_t group;
} forms[] = {
    {ALLOCATOR " *" CAST "& *\\(?" VARIABLE " *[,)]", 5},
    {"\\* *(const +|__restrict__ +|restrict +)?(" NAME ") *= *[^=]", 2},
    {"(^|[;{)] *)" VARIABLE " *= *" CAST ALLOCATOR, 2},
    {"(View<.*>|[Vv]iew[A-Za-z0-9_]*) +(" NAME ") *[({] *(\"|Kokkos::)", 2},
};

static bool allocates_twice(const char *code) {
    regex_t form;
    if (regcomp(&form, ALLOCATOR ".*[;,].*" ALLOCATOR, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    const bool is_twice = regexec(&form, code, 0, NULL, 0) == 0;
    regfree(&form);
    return is_twice;
}

char *allocated_variable(const char *line, bool *is_view) {
    char *const code =
        copy_text(line, strstr(line, "//") ? (size_t)(strstr(line, "//") - line) : strlen(line));
    char *variable = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(forms) && count == 0; i++) {
        regex_t form;
        regmatch_t groups[8];
        if (regcomp(&form, forms[i].pattern, REG_EXTENDED) != 0)
            continue;
        for (const char *rest = code;
             regexec(&form, rest, COUNT_OF(groups), groups, rest == code ? 0 : REG_NOTBOL) == 0;
             rest += groups[0].rm_eo) {
            const regmatch_t *const name = &groups[forms[i].group];
            /* `*out = ...` assigns through a pointer, and declares nothing. */
            if (rest + groups[0].rm_so == code && *code == '*')
                continue;
            if (count++ == 0)
                variable = copy_text(rest + name->rm_so, (size_t)(name->rm_eo - name->rm_so));
        }
        regfree(&form);
        *is_view = i + 1 == COUNT_OF(forms);
    }
    /* Two calls can have different forms. A View's arguments often hold view_alloc. */
    const bool is_ambiguous = count > 1 || (!*is_view && allocates_twice(code));
    free(code);
    if (!is_ambiguous)
        return variable;
    free(variable);
    return NULL;
}
