/* Reads each stream of a log in time order, holding only the blocks that overlap in time. */
#ifndef UM_INPUT_LOG_LOG_READER_H
#define UM_INPUT_LOG_LOG_READER_H

#include "analyze/base/failure.h"
#include "lib/format/events.h"

struct log_reader;

struct log_state {
    uint64_t damaged_blocks; /* so far: a block's contents are checked when it is read */
    uint64_t first_time;     /* of any event but definitions; UINT64_MAX without one */
    uint64_t last_time;
    uint64_t raw_bytes;
    double share_read;
    bool has_end;
    bool is_past_limits; /* too many blocks overlap; reading has stopped */
};

/* The file stays the caller's. The failure does not name it. */
struct log_reader *log_reader_create(int file, struct failure *failure);
void log_reader_destroy(struct log_reader *reader);

/* The stream's next events, or 0 at its end. They and their text last until the next call for
 * that stream. UM_STREAM_META comes in the order written. */
size_t log_reader_read(struct log_reader *reader, enum um_stream which,
                       const struct um_event **events);

/* Holds the start of a struct um_event, which is all that an event of a timed stream uses. */
struct timed_event {
    uint64_t words[8];
};

/* Copies a timed stream's next events; fewer than `capacity` only at its end. */
size_t log_reader_fill(struct log_reader *reader, enum um_stream which, struct timed_event *out,
                       size_t capacity);

struct log_state log_reader_state(const struct log_reader *reader);

#endif
