/* A pool is classified as a whole, so that naming its pieces changes no class and no pattern. It
 * only decides which rows have that traffic. */
#include "analyze/owners/lives.h"

#include "analyze/model/host_code.h"
#include "analyze/pages/patterns.h"

#include <stdlib.h>

struct ending {
    struct accounts *accounts;
    const struct instance *root;
    struct life life;
    struct surroundings around;
    struct booked_life *booked;
};

/* Where a program has Views, a bare strncpy or strlen on managed memory is about their labels. */
static enum host_code host_code_at(struct accounts *accounts, uint32_t stack) {
    if (!map_get(&accounts->host_codes, stack).number)
        map_put_number(&accounts->host_codes, stack,
                       host_code_of(accounts->catalog->profile, stack) + 1U);
    const enum host_code code = map_get(&accounts->host_codes, stack).number - 1;
    return code == HOST_BARE_STRING && accounts->has_views ? HOST_VIEW_HEADER : code;
}

static struct code code_of(const struct accounts *accounts, struct origin origin) {
    const struct context context = accounts_context_of(accounts, origin.context);
    return (struct code){shortlist_path_at(&accounts->shortlist, context.path).region,
                         context.kernel,
                         context.stack,
                         context.after,
                         context.partner,
                         catalog_device(accounts->catalog, origin.gpu).id};
}

/* Once the list of ranges is full, it joins those of different lines, so all of them count. */
static uint64_t bytes_prefetched_by(const struct ending *ending, uint32_t stack) {
    const struct advised *const calls =
        map_get(&ending->accounts->prefetches, ending->root->number).pointer;
    uint64_t bytes = 0;
    for (size_t i = 0; calls && i < calls->ranges.count; i++) {
        const struct advised_range *const range = &calls->ranges.items[i];
        if (calls->ranges.count >= ADVISED_RANGES_MAX ||
            accounts_context_of(ending->accounts, range->call).stack == stack)
            bytes += range->end - range->base;
    }
    return MIN(bytes, ending->root->end - ending->root->base);
}

static void add_entry(struct ending *ending, const struct keyed_tally *flow) {
    struct accounts *const accounts = ending->accounts;
    const struct tally_name name = tally_name_of(flow->key);
    struct flow_entry entry = {name.what, name.variant & (HAS_ADVICE | BY_COUNTERS),
                               accounts_context_of(accounts, name.origin.context).piece,
                               code_of(accounts, name.origin), .tally = flow->tally};
    if (name.variant & FOR_HOST && host_code_at(accounts, entry.code.stack) == HOST_VIEW_HEADER)
        entry.circumstances |= BY_HEADERS;
    if (entry.flow == FLOW_PREFETCH_CALL)
        entry.covered_bytes = bytes_prefetched_by(ending, entry.code.stack);
    accounts->book.hidden_ns += name.what < FLOW_IN_PLACE ? flow->tally.hidden_ns : 0;
    accounts->book.host_wait_ns += name.what < MIGRATION_FLOWS ? flow->tally.host_wait_ns : 0;
    accounts->book.exposed_ns += name.what == FLOW_EXPOSURE ? flow->tally.stall_ns : 0;
    VECTOR_PUSH(&ending->life.entries, entry);
}

static void add_row(struct ending *ending, struct booked_row row, uint32_t allocation, enum leg leg,
                    struct code code, const struct tally *tally) {
    row.key.allocation = allocation;
    row.key.leg = leg;
    row.key.code = code;
    row.tally = *tally;
    VECTOR_PUSH(&ending->booked->rows, row);
}

static void add_call(struct ending *ending, const struct booked_row *like, uint32_t allocation,
                     pattern kind, enum leg leg) {
    const struct instance *const root = ending->root;
    const struct accounts *const accounts = ending->accounts;
    const struct advised *const calls =
        map_get(kind & HAS_ADVICE ? &accounts->advice : &accounts->prefetches, root->number)
            .pointer;
    if (!calls || !(pattern_of(&like->key) & kind))
        return;
    const enum page_set set = set_of_class(like->key.class);
    const struct marked_ranges *const pages =
        set < SET_COUNT ? &ending->life.census->sets[set] : NULL;
    const struct marked_range range =
        pages && pages->count ? pages->items[0] : (struct marked_range){.end = ending->life.size};
    const struct context_id call =
        advised_call(calls, kind, root->base + range.offset, root->base + range.end);
    add_row(ending, *like, allocation, leg, code_of(accounts, (struct origin){.context = call}),
            &(struct tally){.count = 1});
}

static void add_calls(struct ending *ending, struct booked_row like, uint32_t allocation) {
    const pattern bits = pattern_of(&like.key);
    add_call(ending, &like, allocation, HAS_PREFETCH_TO_GPU, LEG_PREFETCH_TO_GPU_CALL);
    add_call(ending, &like, allocation, HAS_PREFETCH_TO_HOST, LEG_PREFETCH_TO_HOST_CALL);
    const pattern keeping = bits & HAS_PREFER_HOST ? HAS_PREFER_HOST : HAS_ACCESSED_BY_GPU;
    add_call(ending, &like, allocation,
             like.key.class == CLASS_IN_PLACE      ? keeping
             : bits & OVERRIDES_ADVICE             ? HAS_PREFER_HOST
             : bits & (MAY_BE_UNUSED | IS_FLOODED) ? HAS_PREFER_GPU
                                                   : HAS_READ_MOSTLY,
             LEG_ADVICE_CALL);
}

static void add_extent(struct ending *ending, const struct booked_row *like, enum page_set set,
                       enum leg leg) {
    const struct marked_ranges *const pages =
        set < SET_COUNT ? &ending->life.census->sets[set] : NULL;
    const struct extent extent = extent_of(pages, ending->life.size, ending->around.kind);
    add_row(ending, *like, ending->booked->row, leg, (struct code){0},
            &(struct tally){.count = 1, .bytes = extent.bytes, .peak = extent.bytes});
    if (extent.is_part)
        row_ranges_add(&ending->accounts->ranges, ending->accounts->catalog, ending->booked->row,
                       set, pages);
}

static struct booked_row row_for(struct ending *ending, enum traffic_class class) {
    const struct catalog *const catalog = ending->accounts->catalog;
    const struct flow_entry *const leaving = heaviest_entry(&ending->life, class, LEG_TO_HOST);
    struct booked_row row = {.key.class = class, .host = leaving ? leaving->code.stack : 0};
    const bool uses_mpi =
        catalog->process_key.is_ranked || catalog->process_values.traits & PROCESS_HAS_MPI;
    set_pattern(&row.key,
                pattern_of_class(&ending->life, class, &ending->around) |
                    pattern_of_host_code(host_code_at(ending->accounts, row.host), uses_mpi));
    return row;
}

/* By piece: its bytes of a class, plus 1. */
static struct map pieces_in(const struct life *life, enum traffic_class class) {
    struct map pieces = {0};
    EACH_ENTRY (entry, life) {
        if (entry->class == class && entry->piece && entry->leg < COSTLY_LEGS)
            map_put_number(&pieces, entry->piece,
                           MAX(map_get(&pieces, entry->piece).number, 1) + entry->tally.bytes);
    }
    return pieces;
}

/* The small pieces' first uses are told of together, under their pool's name. */
static bool is_told_of(const struct map *pieces, uint32_t piece, enum traffic_class class) {
    return map_get(pieces, piece).number > (is_first_use(class) ? COLD_BYTES_MIN : 0);
}

static void book_class(struct ending *ending, enum traffic_class class) {
    const struct booked_row like = row_for(ending, class);
    const uint32_t own_row = ending->booked->row;
    struct map pieces = pieces_in(&ending->life, class);
    EACH_ENTRY (entry, &ending->life) {
        if (entry->class != class)
            continue;
        struct booked_row row = like;
        set_pattern(&row.key, pattern_of(&like.key) | (entry->circumstances & BY_HEADERS));
        add_row(ending, row, is_told_of(&pieces, entry->piece, class) ? entry->piece : own_row,
                entry->leg, entry->code, &entry->tally);
    }
    add_calls(ending, like, own_row);
    add_extent(ending, &like, set_of_class(class), LEG_EXTENT);
    if (class == CLASS_COLD)
        add_extent(ending, &like, SET_READ_BACK, LEG_HOST_EXTENT);
    MAP_EACH (slot, &pieces) {
        if (!is_told_of(&pieces, (uint32_t)slot->key, class) || slot->key == own_row)
            continue;
        const struct origin pool = {.context = accounts_partner(ending->accounts, ending->root)};
        add_calls(ending, like, (uint32_t)slot->key);
        add_row(ending, like, (uint32_t)slot->key, LEG_EXTENT, code_of(ending->accounts, pool),
                &(struct tally){.count = 1});
    }
    map_finish(&pieces);
}

static struct census *census_of(const struct accounts *accounts, const struct instance *instance) {
    static struct census none; /* never changed, as it has no pages */
    return instance->has_census ? map_get(&accounts->censuses, instance->number).pointer : &none;
}

static bool is_unsampled(const struct accounts *accounts, const struct instance *root) {
    const struct placement *const placement = accounts_known_placement(accounts, root);
    return root->kind == KIND_SYSTEM && accounts->catalog->has_gpu_node &&
           !(placement && placement->slices.count > 0);
}

static uint64_t bytes_kept_on_host(const struct accounts *accounts, const struct instance *root) {
    const struct advised *const advice = map_get(&accounts->advice, root->number).pointer;
    return advice ? MIN(advised_bytes(advice, HAS_PREFER_HOST), root->end - root->base) : 0;
}

/* Reusing such an allocation would make it cross back as well, which can cost more than a new one
 * does. A small one costs little either way. */
static bool crosses_once(const struct life *life) {
    uint64_t bytes = 0;
    EACH_ENTRY (entry, life) {
        const bool is_first_move = entry->class == CLASS_COLD || entry->class == CLASS_NONE;
        bytes += is_first_move && entry->flow < MIGRATION_FLOWS && entry->flow != FLOW_EVICTION
                     ? entry->tally.bytes
                     : 0;
    }
    return life->size >= DRIVER_BLOCK_SIZE / 2 && bytes > life->size / 2 &&
           bytes - life->size / 2 < life->size;
}

void book_life(struct accounts *accounts, const struct instance *root, const struct tallies *flows,
               struct booked_life *booked) {
    const struct catalog *const catalog = accounts->catalog;
    struct ending ending = {
        accounts, root,
        .life = {.census = census_of(accounts, root),
                 .base = root->base,
                 .size = booked->size,
                 .kernel_bytes = (uint64_t)root->kernel_blocks * DRIVER_BLOCK_SIZE,
                 .kept_bytes = bytes_kept_on_host(accounts, root),
                 .passes = root->passes,
                 .profile = catalog->profile,
                 .accesses = root->accesses * HOST_READS,
                 .shares_block = root->shares_block,
                 .meets_gpu = booked->meets_gpu || is_host_kind(root->kind),
                 .is_used_pinned = root->is_used_pinned,
                 .is_crowded_out = root->is_crowded_out,
                 .is_unsampled = is_unsampled(accounts, root),
                 .capacity = &accounts->capacity},
        .around = {root->has_prefetches ? map_get(&accounts->prefetches, root->number).pointer
                                        : NULL,
                   root->kind, catalog->process_values.page_size,
                   catalog->process_key.origin == UM_ORIGIN_COLLECTOR},
        .booked = booked};
    for (size_t set = 0; set < SET_COUNT && ending.life.kept_bytes > 0 && root->has_census; set++)
        ending.life.census->sets[set].is_exact = true;
    if (booked->size > DRIVER_BLOCK_SIZE)
        accounts->capacity.gpu_bytes = catalog_smallest_gpu(catalog);
    for (size_t i = 0; i < flows->all.count; i++)
        add_entry(&ending, &flows->all.items[i]);
    if (flows->all.count > 0)
        classify(&ending.life);
    uint32_t classes = 0;
    EACH_ENTRY (entry, &ending.life) {
        classes |= (uint32_t)(entry->leg < COSTLY_LEGS || entry->leg == LEG_THRASH_FLAG ||
                              entry->leg == LEG_PASSED)
                   << entry->class;
    }
    for (classes &= ~(1U << CLASS_NONE); classes; classes &= classes - 1)
        book_class(&ending, __builtin_ctz(classes));
    booked->crosses_once = booked->has_slow_calls && crosses_once(&ending.life);
    book_add_life(&accounts->book, booked);
    free(booked->rows.items);
    free(ending.life.entries.items);
}

void give_piece_ranges(struct accounts *accounts, const struct instance *piece, uint32_t row) {
    const struct census *const census = census_of(accounts, piece);
    for (enum page_set set = 0; set < SET_COUNT; set++) {
        const struct marked_ranges *const pages = &census->sets[set];
        if (extent_of(pages, piece->end - piece->base, piece->kind).is_part)
            row_ranges_add(&accounts->ranges, accounts->catalog, row, set, pages);
        else if (pages->count > 0)
            row_ranges_withhold(accounts->catalog->profile, row, set);
    }
}
