/* A profiler writes one database for each rank, and often records neither the rank nor the run. The
 * ranks are taken from a number that differs among otherwise equal file names, if it agrees with
 * every rank that was recorded. Failing that, unknown ranks are given out in the order of the
 * names. The databases are then sorted by start time, and a new run begins at a gap or a repeated
 * rank. */
#include "analyze/input/files/import_ranks.h"

#include "analyze/base/map.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* If all the names have numbers of FIRST_RANK_LIMIT or more, those are process or job ids, and not
 * ranks. */
enum { FIRST_RANK_LIMIT = 1000, RANK_LIMIT = 1 << 24 };
/* Ranks that do not wait for each other may not overlap in time. A gap up to this long is still one
 * run. */
#define STAGGER_NS UINT64_C(60000000000)

struct member {
    const char *name; /* as the user knows it */
    char *path;       /* the name without its format's extensions */
    struct import_session session;
    struct import_place *place;
};

struct members {
    VECTOR(struct member) all; /* in order of name */
};

/* Whether they differ only in numbers. */
static bool are_alike(const char *a, const char *b) {
    while (*a && *b) {
        const size_t digits_a = strspn(a, DIGITS);
        const size_t digits_b = strspn(b, DIGITS);
        if ((digits_a == 0 || digits_b == 0) && *a != *b)
            return false;
        a += MAX(digits_a, 1);
        b += MAX(digits_b, 1);
    }
    return *a == *b;
}

/* The number at `position` in the path, counting from its end. ULONG_MAX if there are too few. */
static unsigned long number_of(const char *path, size_t position) {
    for (const char *at = path + strlen(path); at-- > path;) {
        if (strchr(DIGITS, *at) && (at == path || !strchr(DIGITS, at[-1])) && position-- == 0)
            return strtoul(at, NULL, 10);
    }
    return ULONG_MAX;
}

static bool are_ranks(const struct members *members, size_t position) {
    struct map taken = {0};
    unsigned long lowest = ULONG_MAX;
    bool is_fine = true;
    for (size_t i = 0; is_fine && i < members->all.count; i++) {
        const struct member *const member = &members->all.items[i];
        const unsigned long number = number_of(member->path, position);
        is_fine = number < RANK_LIMIT && map_get(&taken, number).number == 0 &&
                  (member->session.rank < 0 || number == (unsigned long)member->session.rank) &&
                  are_alike(member->path, members->all.items[0].path);
        map_put_number(&taken, number, 1);
        lowest = MIN(lowest, number);
    }
    map_finish(&taken);
    return is_fine && lowest < FIRST_RANK_LIMIT;
}

/* Takes ranks from the file names, as `nsys profile -o report.%q{RANK}` writes them. */
static bool rank_by_number(const struct members *members) {
    for (size_t position = 0; number_of(members->all.items[0].path, position) != ULONG_MAX;
         position++) {
        if (!are_ranks(members, position))
            continue;
        for (size_t i = 0; i < members->all.count; i++) {
            const struct member *const member = &members->all.items[i];
            member->place->rank = (int32_t)number_of(member->path, position);
            member->place->source = member->session.rank < 0 ? RANK_FROM_NAME : RANK_RECORDED;
        }
        return true;
    }
    return false;
}

static void rank_by_order(const struct members *members) {
    struct map taken = {0};
    for (size_t i = 0; i < members->all.count; i++)
        map_put_number(&taken, (uint32_t)members->all.items[i].session.rank, 1);
    int32_t next = 0;
    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *const member = &members->all.items[i];
        while (map_get(&taken, (uint32_t)next).number)
            next++;
        member->place->rank = member->session.rank < 0 ? next++ : member->session.rank;
        member->place->source = member->session.rank < 0 ? RANK_FROM_ORDER : RANK_RECORDED;
    }
    map_finish(&taken);
}

static int compare_names(const void *left, const void *right, void *context) {
    (void)context;
    return strverscmp(((const struct member *)left)->path, ((const struct member *)right)->path);
}

static int compare_begins(const void *left, const void *right, void *context) {
    const struct member *const a = left;
    const struct member *const b = right;
    return a->session.begin != b->session.begin ? COMPARE(a->session.begin, b->session.begin)
                                                : compare_names(a, b, context);
}

/* `end` is when the run of `before` ends. Where the times are missing, or equal as in two exports
 * of one capture, recorded ranks or similar names decide instead. */
static bool is_same_run(const struct member *before, const struct member *member, uint64_t end) {
    const bool are_recorded = before->session.rank >= 0 && member->session.rank >= 0;
    if (before->session.begin == 0 || before->session.begin == member->session.begin)
        return are_recorded || are_alike(before->path, member->path);
    return member->session.begin <= end ||
           (are_recorded && member->session.begin - end <= STAGGER_NS);
}

/* A run is named after its first database, and has no rank twice. */
static void group_into_runs(struct members *members) {
    VECTOR_SORT(&members->all, compare_begins, NULL);
    struct map runs_by_rank = {0};
    size_t first = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *const member = &members->all.items[i];
        const uint32_t rank = (uint32_t)member->place->rank;
        if (i > 0 && (map_get(&runs_by_rank, rank).number == first + 1 ||
                      !is_same_run(member - 1, member, end))) {
            first = i;
            end = 0;
        }
        end = MAX(end, member->session.end);
        map_put_number(&runs_by_rank, rank, first + 1);
        member->place->run = members->all.items[first].name;
        member->place->ranks = member->session.ranks;
    }
    map_finish(&runs_by_rank);
}

struct import_place *import_places(const struct input_list *inputs) {
    struct import_place *places = allocate(inputs->files.count, sizeof *places);
    struct members members = {0};
    for (size_t i = 0; i < inputs->files.count; i++) {
        const struct input_file *const file = &inputs->files.items[i];
        if (file->kind == INPUT_DATABASE)
            VECTOR_PUSH(&members.all,
                        (struct member){file->name,
                                        copy_text(file->name, length_of_trace_stem(file->name)),
                                        file->session, &places[i]});
    }
    if (members.all.count > 1) {
        VECTOR_SORT(&members.all, compare_names, NULL);
        if (!rank_by_number(&members))
            rank_by_order(&members);
        group_into_runs(&members);
    } else {
        free(places);
        places = NULL;
    }
    for (size_t i = 0; i < members.all.count; i++)
        free(members.all.items[i].path);
    free(members.all.items);
    return places;
}
