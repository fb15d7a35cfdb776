#include "analyze/input/import/nsys_session.h"

#define YEAR_NS (UINT64_C(365) * 24 * 3600 * 1000000000)

/* NVTX's table is left out, since a range can be open long before the capture begins. */
static const char *const timed_tables[] = {NSYS_CALLS,       NSYS_KERNELS,    NSYS_COPIES,
                                           NSYS_MEMSETS,     NSYS_CPU_FAULTS, NSYS_GPU_FAULTS,
                                           NSYS_ALLOCATIONS, NSYS_GRAPHS};

struct period {
    int64_t first, last;
};

static void widen(struct period *period, struct database *database, const char *rest) {
    for (size_t i = 0; i < COUNT_OF(timed_tables); i++) {
        sqlite3_stmt *const rows = database_select(database, timed_tables[i], "start", rest);
        while (database_next(database, rows)) {
            period->first = MIN(period->first, sqlite3_column_int64(rows, 0));
            period->last = MAX(period->last, sqlite3_column_int64(rows, 0));
        }
    }
}

/* nsys writes its tables nearly in order of time, so their ends are enough. */
static struct period period_of(struct database *database) {
    struct period period = {INT64_MAX, INT64_MIN};
    widen(&period, database, "ORDER BY rowid LIMIT 256");
    widen(&period, database, "ORDER BY rowid DESC LIMIT 256");
    return period;
}

static bool is_soon_after(int64_t time, int64_t begin) {
    return time >= begin && (uint64_t)time - (uint64_t)begin < YEAR_NS;
}

/* Times count from the start of capture, or from 1970 after --ts-normalize; --ts-shift adds to
 * either. The shift stays, since it is meant to align traces. */
static struct import_clock clock_of(const struct nsys_capture *capture, struct database *database,
                                    struct period period) {
    int64_t begin = (int64_t)((uint64_t)capture->shift +
                              (capture->is_normalized ? (uint64_t)capture->began : 0));
    if (period.first <= period.last && !is_soon_after(period.first, begin)) {
        /* The export does not say what was done to its times. */
        begin = capture->began;
        if (!is_soon_after(period.first, begin)) {
            widen(&period, database, "ORDER BY start LIMIT 1");
            begin = period.first;
        }
    }
    const int64_t offset = begin >= (int64_t)YEAR_NS ? 0 : capture->began;
    return (struct import_clock){begin, begin < -offset ? -(uint64_t)begin : (uint64_t)offset};
}

struct import_session nsys_session(const struct nsys_capture *capture, struct database *database,
                                   struct import_clock *clock) {
    struct import_session session = {.rank = -1};
    sqlite3_stmt *const rows =
        database_select(database, NSYS_RANKS, "rank", "ORDER BY rank LIMIT 1");
    while (database_next(database, rows))
        session.rank = MAX(sqlite3_column_int(rows, 0), -1);
    if (session.rank < 0 || session.rank == capture->rank) {
        session.rank = capture->rank;
        session.ranks = capture->ranks;
    }
    const struct period period = period_of(database);
    *clock = clock_of(capture, database, period);
    if (import_time(*clock, clock->begin) >= YEAR_NS) {
        session.begin = import_time(*clock, clock->begin);
        session.end = import_time(*clock, period.last);
    }
    return session;
}
