/* Holds one process's classified traffic until its end, when what depends on all of its arrays is
 * known: which lines churn, which neighbours only drag others along, and how long the run was. */
#ifndef UM_OWNERS_BOOK_H
#define UM_OWNERS_BOOK_H

#include "analyze/names/catalog.h"
#include "analyze/owners/churn.h"

struct booked_row {
    struct traffic_key key;
    uint32_t host; /* the stack behind most of this class's way to the host, in this life */
    struct tally tally;
};

/* One allocation, from its start to its end. */
struct booked_life {
    VECTOR(struct booked_row) rows;
    uint32_t row;
    uint32_t line, path; /* its site's location and its stack; 0 without a stack */
    uint64_t size, born, died;
    bool is_freed;
    bool
        has_slow_calls; /* cudaMallocManaged and cudaFree; malloc is slow only through its faults */
    bool has_own_row;   /* which no other allocation will join */
    bool crosses_once;  /* between host and GPU, whole */
    bool meets_gpu, shares_block;
};

struct book {
    struct catalog *catalog;
    struct relation rows;
    struct lineages lineages;
    /* For the verdict; these take in the traffic that has no class. */
    struct metrics metrics;
    uint64_t hidden_ns, host_wait_ns, exposed_ns;
};

void book_init(struct book *book, struct catalog *catalog);
void book_finish(struct book *book);

void book_add_life(struct book *book, const struct booked_life *life);

/* Improves rows with what only the process's end shows. It sees them all before it changes any. */
struct refiner {
    void (*see)(void *context, const struct code *code, const struct tally *tally);
    void (*refine)(void *context, const struct traffic_key *key, struct tally *tally);
    void *context;
};

/* Gives the profile the traffic, and the process its burden. `process` is its complete record. */
void book_close(struct book *book, const struct process_values *process,
                const struct refiner *refiner);

#endif
