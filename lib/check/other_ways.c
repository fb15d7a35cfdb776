#include "lib/check/other_ways.h"

#include "lib/check/verdict.h"
#include "lib/config/cupti_search.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { COPIES_MAX = 16, LOADING_SECONDS = 10 };

struct hunt {
    const struct um_trial *failed;
    struct um_trial trial;
    struct stat tried[COPIES_MAX];
    size_t tried_count;
    char options[4 * PATH_MAX + 64];
    bool has_found;
};

/* Counters that were accepted but silent, or refused, may work when they are turned on later. */
static bool may_work_later(const struct um_trial *trial) {
    return trial->digest.counters || trial->digest.refusal;
}

static void write_quoted(FILE *out, const char *word) {
    bool is_plain = true;
    for (const char *c = word; *c; c++)
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("/._+-", *c));
    fputs(is_plain ? "" : "'", out);
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(iscntrl((unsigned char)*c) ? '?' : *c, out);
    }
    fputs(is_plain ? "" : "'", out);
}

static void write_options(struct hunt *hunt, const char *cupti, bool is_late) {
    FILE *const out = fmemopen(hunt->options, sizeof hunt->options, "w");
    if (!out)
        return;
    if (cupti) {
        fputs("--cupti ", out);
        write_quoted(out, cupti);
    }
    fprintf(out, "%s%s", cupti && is_late ? " " : "", is_late ? "--late-counters" : "");
    fclose(out);
}

static bool try_options(struct hunt *hunt, const char *cupti, bool is_late) {
    hunt->trial.probe = (struct um_driver_probe){.library = hunt->failed->probe.library,
                                                 .folder = hunt->failed->probe.folder,
                                                 .cupti = cupti,
                                                 .is_late = is_late};
    um_trial_run(&hunt->trial);
    hunt->has_found = um_trial_has_worked(&hunt->trial);
    write_options(hunt, cupti, is_late);
    um_verdict(hunt->has_found ? UM_VERDICT_OK : UM_VERDICT_FAILED, "other options", "%s %s",
               hunt->options, hunt->has_found ? "gives records" : "does not help");
    return hunt->has_found;
}

static bool is_untried(struct hunt *hunt, const char *path) {
    struct stat *const file = &hunt->tried[hunt->tried_count];
    if (hunt->tried_count == COPIES_MAX || stat(path, file) != 0)
        return false;
    for (const struct stat *tried = hunt->tried; tried < file; tried++) {
        if (tried->st_dev == file->st_dev && tried->st_ino == file->st_ino)
            return false;
    }
    hunt->tried_count++;
    return true;
}

static void ask_loader(void *name) {
    void *const library = dlopen(name, RTLD_LAZY);
    struct link_map *map = NULL;
    const bool is_found = library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0;
    snprintf(name, PATH_MAX, "%s", is_found ? map->l_name : "");
}

static bool try_copy(const char *name, void *context) {
    struct hunt *const hunt = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", name);
    if (!strchr(path, '/'))
        um_child_run(&hunt->trial.child, ask_loader, path, sizeof path, LOADING_SECONDS);
    if (is_untried(hunt, path) && !try_options(hunt, path, false) && may_work_later(&hunt->trial))
        try_options(hunt, path, true);
    return !hunt->has_found;
}

const char *um_find_other_way(const struct um_trial *failed) {
    static struct hunt hunt;
    hunt.failed = failed;
    const char *const chosen = getenv("UMPROF_CUPTI");
    is_untried(&hunt, failed->digest.cupti_path);
    if (!may_work_later(failed) || !try_options(&hunt, chosen && *chosen ? chosen : NULL, true))
        um_cupti_search(try_copy, &hunt);
    return hunt.has_found ? hunt.options : NULL;
}
