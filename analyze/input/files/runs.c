#include "analyze/input/files/runs.h"

#include "analyze/base/interner.h"
#include "analyze/base/map.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS_LISTED = 20 };

static int compare_recordings(const void *left, const void *right, void *context) {
    (void)context;
    const struct recording *const a = *(struct recording *const *)left;
    const struct recording *const b = *(struct recording *const *)right;
    int order = strverscmp(a->run_name, b->run_name);
    order = order ? order : COMPARE(a->start, b->start);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->pid, b->pid);
}

/* Whether um-record made the name from the time or from Slurm's step, so that no other run has
 * it. */
static bool is_unique(const char *name) {
    int length = 0;
    sscanf(name, "%*8[0-9]-%*6[0-9]-%*6[0-9a-f]%n", &length);
    return length == (int)strlen("20240131-235959-abcdef") ||
           fnmatch("slurm-[0-9]*.[0-9]*", name, 0) == 0;
}

/* The processes of one name, in the order in which they began. */
struct namesakes {
    struct recording *const *items;
    int64_t *idle; /* the idle time before each began; negative if others still ran */
    size_t first;  /* of the run that is being gathered */
    struct interner programs;
    struct map last_of_rank, last_of_program; /* positions, plus 1 */
};

/* One rank of an import is one program, whatever its trace is called. */
static uint64_t program_on_rank(struct namesakes *group, const struct recording *recording) {
    char *const program =
        copy_text(recording->command, recording->is_import ? 0 : strcspn(recording->command, " "));
    const uint64_t id = interner_add(&group->programs, program);
    free(program);
    return id << 32 | recording->rank;
}

/* Returns the position at which a new run begins, if this process shows that one does; else 0.
 *
 * A rank may have many processes, but they share one launch. So a rank that is launched again
 * begins a new run, provided that the job had ended in between: processes that were started side by
 * side under one name are one job. Older logs record no launch, so there the sign is that the rank
 * runs the same program again. Other ranks of the new run may have begun earlier, so the boundary
 * is put at the longest pause. */
static size_t find_new_run(struct namesakes *group, size_t at) {
    const struct recording *const recording = group->items[at];
    const size_t after_rank = map_exchange(&group->last_of_rank, recording->rank, at + 1);
    const size_t after_program =
        map_exchange(&group->last_of_program, program_on_rank(group, recording), at + 1);
    if (after_rank <= group->first)
        return 0;
    const bool is_relaunched = group->items[after_rank - 1]->launch != recording->launch;
    const bool is_repeated = after_program > group->first;
    if (!is_relaunched && (recording->launch || !is_repeated || is_unique(recording->run_name)))
        return 0;
    size_t pause = at;
    for (size_t i = is_relaunched ? after_rank : after_program; i < at; i++)
        pause = group->idle[i] > group->idle[pause] ? i : pause;
    /* A parallel job has no rank twice, so this is another job even if the first still runs. */
    const bool is_other_job = is_relaunched && is_repeated && recording->ranks > 1 &&
                              group->items[after_program - 1]->launch != recording->launch;
    return group->idle[pause] > 0 || is_other_job ? pause : 0;
}

static void add_run(struct runs *runs, struct namesakes *group, size_t end) {
    const struct recording *const first = group->items[group->first];
    for (; group->first < end; group->first++)
        group->items[group->first]->run = runs->all.count;
    VECTOR_PUSH(&runs->all, (struct named_run){first->run_name, first->start, 0});
}

static void split_namesakes(struct runs *runs, struct recording *const *items, size_t count) {
    struct namesakes group = {items, .idle = allocate(count, sizeof *group.idle)};
    const size_t first_run = runs->all.count;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        group.idle[i] = (int64_t)(items[i]->start - end);
        end = MAX(end, MAX(items[i]->start, items[i]->end));
        const size_t next_run = find_new_run(&group, i);
        if (next_run > 0)
            add_run(runs, &group, next_run);
    }
    add_run(runs, &group, count);
    for (size_t i = first_run; i < runs->all.count; i++)
        runs->all.items[i].age = runs->all.count - 1 - i;
    map_finish(&group.last_of_rank);
    map_finish(&group.last_of_program);
    interner_finish(&group.programs);
    free(group.idle);
}

void runs_init(struct runs *runs, recording_list *recordings) {
    *runs = (struct runs){0};
    VECTOR_SORT(recordings, compare_recordings, NULL);
    struct recording *const *const items = recordings->items;
    for (size_t first = 0, end = 0; first < recordings->count; first = end) {
        while (end < recordings->count && strcmp(items[end]->run_name, items[first]->run_name) == 0)
            end++;
        split_namesakes(runs, items + first, end - first);
    }
}

void runs_finish(struct runs *runs) {
    free(runs->all.items);
}

void buffer_add_run_label(struct buffer *out, const struct named_run *run) {
    buffer_add(out, *run->name ? run->name : "(unnamed)");
    if (run->age > 0)
        buffer_printf(out, "~%zu", run->age);
}

void buffer_add_run_labels(struct buffer *out, const struct named_run *runs, size_t count) {
    for (size_t i = 0; i < MIN(count, RUNS_LISTED); i++) {
        buffer_add(out, i > 0 ? ", " : "");
        buffer_add_run_label(out, &runs[i]);
    }
    if (count > RUNS_LISTED)
        buffer_printf(out, " and %zu more", count - RUNS_LISTED);
}
