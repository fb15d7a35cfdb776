/* Each block of a log is sorted by time, but blocks can overlap. So a stream is a merge over a
 * heap of its open blocks. A block is inflated only when its first event is due, and freed after
 * its last, which keeps memory small however long the log is. */
#include "analyze/input/log/log_reader.h"

#include "analyze/input/log/block_index.h"
#include "analyze/input/log/program.h"
#include "lib/format/record.h"

#include <stdlib.h>
#include <string.h>

#define CHECK_SIZE(number, stream, NAME, name)                                       \
    _Static_assert(UM_STREAM_##stream == UM_STREAM_META ||                           \
                       offsetof(struct um_event, name) + sizeof(struct um_##name) <= \
                           sizeof(struct timed_event),                               \
                   "a timed event has outgrown struct timed_event");
UM_EVENTS(CHECK_SIZE)

enum { BATCH_SIZE = 64, OPEN_BYTES_MAX = 1 << 30 };

/* Times stay below this, so that adding durations and tolerances cannot wrap. */
static const uint64_t time_limit = UINT64_C(1) << 63;

struct open_block {
    const struct block_entry *entry;
    uint8_t *raw;
    struct um_cursor cursor;
    struct um_codec codec;
    uint64_t next_time;
    size_t next;
    size_t count;
    struct um_event batch[BATCH_SIZE];
};

struct stream {
    VECTOR(const struct block_entry *) waiting; /* by first time */
    size_t next_waiting;
    uint64_t next_due;                /* its first time */
    VECTOR(struct open_block *) heap; /* by next event; the top has just been read from */
};

struct log_reader {
    int file;
    struct block_index index;
    struct stream streams[UM_STREAM_COUNT];
    struct log_state state;
    size_t open_bytes;
    size_t blocks_opened;
};

static int compare_first_times(const void *left, const void *right, void *context) {
    (void)context;
    const struct um_block_header *const a = &(*(const struct block_entry *const *)left)->header;
    const struct um_block_header *const b = &(*(const struct block_entry *const *)right)->header;
    return a->first_time != b->first_time ? COMPARE(a->first_time, b->first_time)
                                          : COMPARE(a->sequence, b->sequence);
}

struct log_reader *log_reader_create(int file, struct failure *failure) {
    struct log_reader *const reader = allocate(1, sizeof *reader);
    reader->file = file;
    if (!block_index_init(&reader->index, file, UM_LOG_VERSION, failure)) {
        free(reader);
        return NULL;
    }
    reader->state.damaged_blocks = reader->index.damaged_blocks;
    reader->state.first_time = UINT64_MAX;
    reader->state.has_end = reader->index.has_end;
    for (size_t i = 0; i < reader->index.blocks.count; i++) {
        const struct block_entry *const entry = &reader->index.blocks.items[i];
        if (entry->header.stream >= UM_STREAM_COUNT)
            continue;
        if (entry->header.first_time >= time_limit || entry->header.last_time >= time_limit) {
            reader->state.damaged_blocks++;
            continue;
        }
        VECTOR_PUSH(&reader->streams[entry->header.stream].waiting, entry);
        reader->state.raw_bytes += entry->header.raw_size;
        const bool has_undated = entry->header.stream == UM_STREAM_UM && !entry->header.first_time;
        if (entry->header.stream != UM_STREAM_META && !has_undated)
            reader->state.first_time = MIN(reader->state.first_time, entry->header.first_time);
        reader->state.last_time = MAX(reader->state.last_time, entry->header.last_time);
    }
    for (size_t stream = UM_STREAM_HOST; stream < UM_STREAM_COUNT; stream++)
        VECTOR_SORT(&reader->streams[stream].waiting, compare_first_times, NULL);
    return reader;
}

static void close_block(struct log_reader *reader, struct open_block *block) {
    reader->open_bytes -= block->entry->header.raw_size + sizeof *block;
    free(block->raw);
    free(block);
}

void log_reader_destroy(struct log_reader *reader) {
    if (!reader)
        return;
    for (struct stream *stream = reader->streams; stream < reader->streams + UM_STREAM_COUNT;
         stream++) {
        for (size_t i = 0; i < stream->heap.count; i++)
            close_block(reader, stream->heap.items[i]);
        free(stream->heap.items);
        free(stream->waiting.items);
    }
    block_index_finish(&reader->index);
    free(reader);
}

/* Decodes the next batch, up to the first event that breaks the header's promises. */
static bool refill(struct log_reader *reader, struct open_block *block) {
    const struct um_block_header *const header = &block->entry->header;
    uint64_t time = block->codec.time;
    block->next = 0;
    block->count = um_records_decode(&block->codec, &block->cursor, block->batch, BATCH_SIZE);
    for (size_t i = 0; i < block->count; i++) {
        struct um_event *const event = &block->batch[i];
        if (event->type == UM_EVENT_PROCESS)
            event->process.program_bytes =
                program_bytes_of(&event->process, reader->file, &reader->index);
        const bool is_in_order = header->stream == UM_STREAM_META ||
                                 (event->time >= time && event->time <= header->last_time);
        if (!is_in_order || um_event_stream(event->type) != header->stream) {
            block->cursor.is_malformed = true;
            block->count = i;
        }
        time = event->time;
    }
    reader->state.damaged_blocks += block->count == 0 && block->cursor.is_malformed;
    return block->count > 0;
}

static bool is_before(const struct open_block *a, const struct open_block *b) {
    return a->next_time != b->next_time ? a->next_time < b->next_time : a->entry < b->entry;
}

static void sift_down(struct stream *stream) {
    struct open_block **const heap = stream->heap.items;
    struct open_block *const moving = heap[0];
    size_t at = 0;
    for (size_t child = 1; child < stream->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < stream->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void open_block(struct log_reader *reader, struct stream *stream,
                       const struct block_entry *entry) {
    reader->blocks_opened++;
    uint8_t *const raw = block_load(reader->file, entry);
    if (!raw) {
        reader->state.damaged_blocks++;
        return;
    }
    struct open_block *const block = allocate(1, sizeof *block);
    block->entry = entry;
    block->raw = raw;
    block->cursor = (struct um_cursor){raw, raw + entry->header.raw_size, false};
    block->codec.time = entry->header.first_time;
    reader->open_bytes += entry->header.raw_size + sizeof *block;
    reader->state.is_past_limits |= reader->open_bytes > OPEN_BYTES_MAX;
    if (!refill(reader, block)) {
        close_block(reader, block);
        return;
    }
    block->next_time = block->batch[0].time;
    VECTOR_PUSH(&stream->heap, block);
    struct open_block **const heap = stream->heap.items;
    size_t at = stream->heap.count - 1;
    for (; at > 0 && is_before(block, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = block;
}

static inline void settle_top(struct log_reader *reader, struct stream *stream) {
    struct open_block *const top = stream->heap.items[0];
    if (top->next < top->count || refill(reader, top)) {
        top->next_time = top->batch[top->next].time;
    } else {
        stream->heap.items[0] = stream->heap.items[--stream->heap.count];
        close_block(reader, top);
    }
    if (stream->heap.count > 1)
        sift_down(stream);
}

static void open_due_blocks(struct log_reader *reader, struct stream *stream, bool is_timed) {
    stream->next_due = UINT64_MAX;
    while (stream->next_waiting < stream->waiting.count && !reader->state.is_past_limits) {
        const struct block_entry *const entry = stream->waiting.items[stream->next_waiting];
        if (stream->heap.count > 0 &&
            (!is_timed || entry->header.first_time > stream->heap.items[0]->next_time)) {
            stream->next_due = is_timed ? entry->header.first_time : UINT64_MAX;
            return;
        }
        stream->next_waiting++;
        open_block(reader, stream, entry);
    }
}

/* The longest run, up to `limit`, that comes from one block. */
static inline size_t take_run(struct log_reader *reader, enum um_stream which,
                              const struct um_event **events, size_t limit) {
    struct stream *const stream = &reader->streams[which];
    if (stream->heap.count > 0)
        settle_top(reader, stream);
    if (stream->heap.count == 0 || stream->heap.items[0]->next_time >= stream->next_due)
        open_due_blocks(reader, stream, which != UM_STREAM_META);
    if (stream->heap.count == 0 || reader->state.is_past_limits)
        return 0;

    uint64_t others_begin = stream->next_due;
    for (size_t child = 1; child <= 2 && child < stream->heap.count; child++)
        others_begin = MIN(others_begin, stream->heap.items[child]->next_time);
    struct open_block *const top = stream->heap.items[0];
    const size_t first = top->next;
    const size_t end = first + MIN(top->count - first, limit);
    size_t next = first + 1;
    while (next < end && top->batch[next].time < others_begin)
        next++;
    top->next = next;
    *events = &top->batch[first];
    return next - first;
}

size_t log_reader_read(struct log_reader *reader, enum um_stream stream,
                       const struct um_event **events) {
    return take_run(reader, stream, events, BATCH_SIZE);
}

size_t log_reader_fill(struct log_reader *reader, enum um_stream stream, struct timed_event *out,
                       size_t capacity) {
    size_t filled = 0;
    const struct um_event *events;
    for (size_t count;
         filled < capacity && (count = take_run(reader, stream, &events, capacity - filled));) {
        for (size_t i = 0; i < count; i++)
            memcpy(&out[filled++], &events[i], sizeof *out);
    }
    return filled;
}

struct log_state log_reader_state(const struct log_reader *reader) {
    struct log_state state = reader->state;
    state.share_read = (double)reader->blocks_opened / (double)MAX(reader->index.blocks.count, 1);
    return state;
}
