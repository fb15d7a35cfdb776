#include "analyze/wording/headline.h"

#include "analyze/base/units.h"
#include "analyze/model/site.h"

#include <stdlib.h>

enum { PARTNERS_SHOWN = 3 };

size_t add_partners(const struct subject *subject, struct buffer *out, uint32_t legs,
                    const char *self) {
    const struct narrator *const narrator = subject->narrator;
    const struct allocation *const own =
        profile_key(narrator->profile, TABLE_ALLOCATIONS, subject->arrays.items[0]);
    const struct spots partners = spots_of(narrator->profile, &subject->rows, legs, false);
    const size_t count = partners.all.count, listed = listed_count(narrator, count, PARTNERS_SHOWN);
    for (size_t i = 0; i < listed; i++) {
        const struct spot *const partner = &partners.all.items[i];
        buffer_add(out, separator_before(i, count));
        if (!partner->code.partner || (partner->code.partner == own->name && !is_plural(subject)))
            buffer_add(out, self);
        else
            add_partner_name(narrator, out, partner->code.partner);
        if (partner->tally.bytes > 0 && legs == LEG(EVICTOR))
            buffer_printf(out, " (%s)", bytes_text(partner->tally.bytes).text);
    }
    if (listed < count)
        buffer_printf(out, " and %zu more", count - listed);
    free(partners.all.items);
    return count;
}

static void add_arrays(const struct subject *subject, struct buffer *out) {
    if (is_plural(subject))
        buffer_printf(out, "%s arrays", grouped_text(subject->arrays.count).text);
    else
        add_array_name(subject->narrator, out, subject->arrays.items[0]);
}

static void add_predicate(const struct subject *subject, struct buffer *out, const char *of_one,
                          const char *of_several) {
    add_arrays(subject, out);
    buffer_printf(out, " %s", is_plural(subject) ? of_several : of_one);
}

static void add_times(const struct subject *subject, struct buffer *out) {
    buffer_printf(out, " %s%s times", is_plural(subject) ? "up to " : "",
                  grouped_text(subject_sum(subject, MOVING).peak).text);
}

static void add_bouncing(const struct subject *subject, struct buffer *out) {
    const struct profile *const profile = subject->narrator->profile;
    const struct code host = main_code(profile, &subject->rows, LEG(TO_HOST));
    const struct frame *const frame = stack_frame(profile, users_stack(profile, &host));
    const bool is_mpi = subject_has(subject, HOST_IS_MPI | HOST_MAY_BE_MPI);
    if (!is_plural(subject) || !(is_mpi || (frame && frame->function && !host.after))) {
        const bool is_part =
            subject->members.items[0]->part.bytes || subject_has(subject, VARIES_BY_STEP);
        add_predicate(subject, out, is_part ? "has pages that bounce" : "bounces", "bounce");
        buffer_add(out, " between host and GPU");
    } else {
        if (is_mpi)
            buffer_add(out, subject_has(subject, HOST_IS_MPI) ? "MPI" : "A copy, likely MPI's,");
        else
            add_function_name(subject->narrator, out, frame);
        buffer_add(out, " uses ");
        add_arrays(subject, out);
        buffer_add(out, " on the host, so they bounce");
    }
    add_times(subject, out);
}

static void add_sharing(const struct subject *subject, struct buffer *out) {
    if (subject_has(subject, BY_HEADERS)) {
        add_predicate(subject, out, "moves", "move");
        buffer_add(out, " along whenever a View nearby is allocated or freed");
    } else if (is_plural(subject) || subject_sum(subject, LEG(PAGE_MATE)).count == 0) {
        add_predicate(subject, out, "is dragged along by faults on the arrays beside it",
                      "drag each other between host and GPU");
    } else {
        add_predicate(subject, out, "shares a bouncing page with ", "");
        add_partners(subject, out, LEG(PAGE_MATE), "others of its name");
    }
}

static void add_churn(const struct subject *subject, struct buffer *out, bool shows_sums) {
    const struct profile *const profile = subject->narrator->profile;
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, subject->arrays.items[0], &values);
    const uint64_t frees = subject_sum(subject, LEG(ALLOCATION)).count;
    if (frees == 0)
        add_predicate(subject, out, "seems to be", "seem to be");
    else
        add_predicate(subject, out, values.instances > 1 ? "is" : "and others of its size are",
                      "are");
    buffer_printf(out, " allocated%s and freed ",
                  subject_sum(subject, COSTLY).bytes ? ", faulted in" : "");
    buffer_add(out, frees > 0 && shows_sums ? times_text(frees).text : "over and over");
}

static void add_demand(const struct subject *subject, struct buffer *out, bool shows_sums) {
    if (subject_has(subject, IS_MISPLACED)) {
        add_predicate(subject, out, "is put on the GPU, and then the host overwrites it",
                      "are put on the GPU, and then the host overwrites them");
        return;
    }
    add_predicate(subject, out, "moves", "move");
    if (shows_sums)
        buffer_printf(out, " %s", bytes_text(subject_sum(subject, MOVING).bytes).text);
    buffer_printf(
        out, " by %s%s", subject_has(subject, BY_COUNTERS) ? "access counters" : "page faults",
        subject->claim->plan.count > 0 && is_prefetch(subject->claim->plan.steps[0].remedy)
            ? ", which a prefetch would do faster"
            : "");
}

static void add_remote(const struct subject *subject, struct buffer *out) {
    if (subject_sum(subject, LEG(IN_PLACE)).count == 0)
        add_predicate(subject, out, "stayed in host memory while kernels ran",
                      "stayed in host memory while kernels ran");
    else if (subject_has(subject, IS_PINNED_MEMORY))
        add_predicate(subject, out,
                      "is pinned on the host, and kernels are passed it again and again",
                      "are pinned on the host, and kernels are passed them again and again");
    else
        add_predicate(subject, out, "stays on the host while kernels are passed it",
                      "stay on the host while kernels are passed them");
}

static bool is_fetched_again(const struct subject *subject) {
    for (size_t i = 0; i < subject->members.count; i++) {
        const struct finding *const member = subject->members.items[i];
        if (member->claim.situation.trouble == TROUBLE_EVICTION &&
            traffic_sum(subject->narrator->profile, &member->rows, LEG(TO_GPU) | LEG(PREFETCH))
                    .count > 0)
            return true;
    }
    return false;
}

void add_headline(const struct subject *subject, struct buffer *out) {
    static const char *const predicates[TROUBLE_COUNT][2] = {
        [TROUBLE_SHARED_GPU] = {"is evicted from a GPU that several ranks share",
                                "are evicted from GPUs that several ranks share"},
        [TROUBLE_HOST_ONLY] = {"is managed memory that no GPU ever touches",
                               "are managed memory that no GPU ever touches"},
        [TROUBLE_HARMFUL_ADVICE] = {"is advised ReadMostly, but is written",
                                    "are advised ReadMostly, but are written"},
        [TROUBLE_THRASHING] = {"is used by two processors at once",
                               "are used by two processors at once"},
        [TROUBLE_WASTED_PREFETCH] = {"is prefetched, but leaves the GPU before any kernel runs",
                                     "are prefetched, but leave the GPU before any kernel runs"},
        [TROUBLE_EVICTION] = {"is evicted from the GPU and fetched again",
                              "are evicted from the GPU and fetched again"},
        [TROUBLE_OVERWRITTEN_FILL] = {"is filled on the GPU, and then the host overwrites it",
                                      "are filled on the GPU, and then the host overwrites them"},
        [TROUBLE_IDLE_PREFETCH] =
            {"is prefetched again and again, and nearly always nothing moves",
             "are prefetched again and again, and nearly always nothing moves"},
        [TROUBLE_PAGEABLE_COPY] =
            {"is managed memory that is copied from or to pageable memory, which is slow",
             "are managed memory that is copied from or to pageable memory, which is slow"},
        [TROUBLE_FIRST_TOUCH] = {"is first touched on the GPU, so faults must create its pages",
                                 "are first touched on the GPU, so faults must create their pages"},
    };
    const enum trouble trouble = subject->claim->situation.trouble;
    const bool shows_sums = subject->narrator->run->active_processes <= 1;
    if (subject->arrays.count == 0) {
        buffer_add(out, "Several ranks share a GPU");
    } else if (trouble == TROUBLE_PING_PONG ||
               (trouble == TROUBLE_THRASHING && is_plural(subject) &&
                subject_sum(subject, LEG(TO_HOST)).count > 0 &&
                subject_sum(subject, MOVING).peak >= TRIPS_MIN)) {
        add_bouncing(subject, out);
    } else if (trouble == TROUBLE_REMOTE) {
        add_remote(subject, out);
    } else if (subject_has(subject, IS_FLOODED) && trouble != TROUBLE_SHARED_GPU) {
        add_predicate(subject, out, "is pulled through a full GPU by a memset",
                      "are evicted as a memset floods the GPU");
    } else if (trouble == TROUBLE_EVICTION && !is_fetched_again(subject)) {
        add_predicate(subject, out, "is part of more data than fits the GPU",
                      "do not fit the GPU together");
    } else if (predicates[trouble][0]) {
        add_predicate(subject, out, predicates[trouble][0], predicates[trouble][1]);
    } else if (trouble == TROUBLE_FALSE_SHARING) {
        add_sharing(subject, out);
    } else if (trouble == TROUBLE_CHURN) {
        add_churn(subject, out, shows_sums);
    } else if (trouble == TROUBLE_DEMAND) {
        add_demand(subject, out, shows_sums);
    } else {
        const bool is_dragged = subject_has(subject, BY_PREFETCH);
        add_predicate(subject, out, is_dragged ? "is dragged by prefetches" : "moves",
                      is_dragged ? "are dragged by prefetches" : "move");
        buffer_add(out, " between GPUs");
        add_times(subject, out);
    }
    buffer_add(out, subject->narrator->is_beyond_filters ? ", over the whole run" : "");
}
