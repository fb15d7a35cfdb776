/* A source line churns if it keeps making a new allocation after one of its own was freed. The
 * line's replacements are counted over all call paths that reach it. Each path is then judged by
 * itself, because a helper can serve both a loop's scratch arrays and arrays that last. */
#include "analyze/owners/churn.h"

#include "analyze/base/memory.h"

#include <stdlib.h>

/* A call path must free this many allocations of its own to count as churning. */
enum { OWN_FREES_MIN = 3 };

void lineages_finish(struct lineages *lineages) {
    map_finish_with(&lineages->by_path, free);
    map_finish_with(&lineages->by_line, free);
}

struct lineage *lineage_of(struct lineages *lineages, uint64_t line, uint64_t path, uint32_t row) {
    struct lineage *const lineage = map_ensure(&lineages->by_path, path, sizeof *lineage);
    if (!lineage->succession)
        *lineage = (struct lineage){map_ensure(&lineages->by_line, line, sizeof(struct succession)),
                                    .first_row = row};
    return lineage;
}

void lineage_count_free(struct lineage *lineage, uint64_t bytes, uint64_t born, uint64_t died) {
    struct succession *const line = lineage->succession;
    const bool is_replacement = line->last_death > 0 && born >= line->first_death;
    line->has_overlap |= is_replacement && born < line->last_death;
    line->replacements += is_replacement;
    line->first_birth = line->last_death ? MIN(line->first_birth, born) : born;
    lineage->longest_life = MAX(lineage->longest_life, died - born);
    lineage->growths += bytes > lineage->largest_freed;
    lineage->largest_freed = MAX(lineage->largest_freed, bytes);
    line->first_death = line->last_death ? MIN(line->first_death, died) : died;
    line->last_death = MAX(line->last_death, died);
    line->repeating_paths += ++lineage->frees == OWN_FREES_MIN;
}

bool has_outlived_churn(const struct lineage *lineage, uint64_t born) {
    return born < lineage->succession->first_death &&
           lineage->succession->replacements >= REPLACEMENTS_MIN;
}

/* A recursion can reach its line by a new call path each time, so that no path repeats. There it
 * is enough that the path's allocations were short-lived. */
bool lineage_churns(const struct lineage *lineage) {
    const struct succession *const line = lineage ? lineage->succession : NULL;
    if (!line || lineage->frees == 0 || line->replacements < REPLACEMENTS_MIN)
        return false;
    return lineage->frees >= OWN_FREES_MIN ||
           (line->repeating_paths == 0 &&
            lineage->longest_life <= (line->last_death - line->first_birth) / 2);
}

bool any_lineage_churns(const struct lineages *lineages) {
    MAP_EACH (slot, &lineages->by_path) {
        if (lineage_churns(slot->value.pointer))
            return true;
    }
    return false;
}

uint64_t lineages_temporary_bytes(const struct lineages *lineages) {
    uint64_t bytes = 0;
    MAP_EACH (slot, &lineages->by_path) {
        const struct lineage *const lineage = slot->value.pointer;
        bytes += lineage_churns(lineage) ? lineage->largest_freed : 0;
    }
    return bytes;
}

/* A vector that grows: nearly every block is the largest so far, and the host fetches it back while
 * the next one is alive. A pool would still have that copy. */
static bool grows(const struct lineage *lineage) {
    const struct first_uses *const faulted = &lineage->first_uses;
    return lineage->succession->has_overlap &&
           lineage->growths > lineage->frees - lineage->frees / 4 &&
           faulted->to_gpu > lineage->largest_freed && faulted->to_host > faulted->to_gpu / 2;
}

/* One reused allocation cannot serve arrays that are live at the same time, or several callers of
 * a helper. Those need a pool. */
pattern lineage_pattern(const struct lineage *lineage) {
    const struct first_uses *const faulted = &lineage->first_uses;
    const uint64_t much = lineage->frees * (lineage->largest_freed / 4);
    return pattern_if(lineage->succession->has_overlap || lineage->succession->repeating_paths > 1,
                      NEEDS_POOL) |
           (lineage->crossing_frees > lineage->frees / 2
                ? CROSSES_ONCE | pattern_if(faulted->to_gpu > much, FAULTS_TO_GPU) |
                      pattern_if(faulted->to_host > much, FAULTS_TO_HOST)
                : pattern_if(grows(lineage), GROWS));
}
