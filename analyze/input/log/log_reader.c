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
    struct um_decoder decoder;
    const struct um_event *next, *end; /* in the batch */
    struct um_event batch[BATCH_SIZE];
};

struct stream {
    VECTOR(const struct block_entry *) waiting; /* by first time */
    size_t next_waiting;
    uint64_t next_due;                /* its first time */
    VECTOR(struct open_block *) heap; /* by next event */
    struct open_block *lent;          /* off the heap, while the caller has its events */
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
        if (stream->lent)
            close_block(reader, stream->lent);
        free(stream->heap.items);
        free(stream->waiting.items);
    }
    block_index_finish(&reader->index);
    free(reader);
}

static bool refill(struct log_reader *reader, struct open_block *block) {
    const size_t count = um_records_decode(&block->decoder, block->batch, BATCH_SIZE);
    for (size_t i = 0; block->decoder.stream == UM_STREAM_META && i < count; i++) {
        struct um_event *const event = &block->batch[i];
        if (event->type == UM_EVENT_PROCESS)
            event->process.program_bytes =
                program_bytes_of(&event->process, reader->file, &reader->index);
    }
    block->next = block->batch;
    block->end = block->batch + count;
    reader->state.damaged_blocks += count == 0 && block->decoder.records.is_malformed;
    return count > 0;
}

static bool is_before(const struct open_block *a, const struct open_block *b) {
    return a->next->time != b->next->time ? a->next->time < b->next->time : a->entry < b->entry;
}

/* Puts a block on the heap, or closes it if it has no more events. */
static void put_back(struct log_reader *reader, struct stream *stream, struct open_block *block) {
    if (block->next == block->end && !refill(reader, block)) {
        close_block(reader, block);
        return;
    }
    VECTOR_PUSH(&stream->heap, block);
    struct open_block **const heap = stream->heap.items;
    size_t at = stream->heap.count - 1;
    for (; at > 0 && is_before(block, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = block;
}

static struct open_block *take_top(struct stream *stream) {
    struct open_block **const heap = stream->heap.items;
    struct open_block *const top = heap[0];
    struct open_block *const moving = heap[--stream->heap.count];
    size_t at = 0;
    for (size_t child = 1; child < stream->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < stream->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
    return top;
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
    um_decoder_init(&block->decoder, &entry->header, raw);
    reader->open_bytes += entry->header.raw_size + sizeof *block;
    reader->state.is_past_limits |= reader->open_bytes > OPEN_BYTES_MAX;
    put_back(reader, stream, block);
}

/* The earliest time of the blocks that have not been taken, whether open or waiting. */
static uint64_t others_begin(const struct stream *stream) {
    return stream->heap.count > 0 ? MIN(stream->next_due, stream->heap.items[0]->next->time)
                                  : stream->next_due;
}

/* Takes the block with the stream's next event off the heap. NULL at the stream's end. */
static struct open_block *take_next(struct log_reader *reader, enum um_stream which) {
    struct stream *const stream = &reader->streams[which];
    if (stream->lent)
        put_back(reader, stream, stream->lent);
    stream->lent = NULL;
    stream->next_due = UINT64_MAX;
    while (stream->next_waiting < stream->waiting.count && !reader->state.is_past_limits) {
        const struct block_entry *const entry = stream->waiting.items[stream->next_waiting];
        if (stream->heap.count > 0 && which == UM_STREAM_META)
            break;
        if (entry->header.first_time > others_begin(stream)) {
            stream->next_due = entry->header.first_time;
            break;
        }
        stream->next_waiting++;
        open_block(reader, stream, entry);
    }
    return stream->heap.count > 0 && !reader->state.is_past_limits ? take_top(stream) : NULL;
}

/* Takes the block's next event, and up to `limit` in all while they come before `until`. */
static size_t take_run(struct open_block *block, uint64_t until, size_t limit) {
    size_t count = 1;
    while (count < limit && block->next + count < block->end && block->next[count].time < until)
        count++;
    block->next += count;
    return count;
}

size_t log_reader_read(struct log_reader *reader, enum um_stream which,
                       const struct um_event **events) {
    struct stream *const stream = &reader->streams[which];
    stream->lent = take_next(reader, which);
    if (!stream->lent)
        return 0;
    *events = stream->lent->next;
    return take_run(stream->lent, others_begin(stream), BATCH_SIZE);
}

/* An import has blocks of faults and blocks of migrations, whose events take turns. So two blocks
 * are merged at a time, without the heap. At equal times, the one that was written first goes
 * first. */
static size_t merge_pair(struct open_block *first, struct open_block *second, uint64_t until,
                         struct timed_event *out, size_t capacity) {
    struct open_block *const older = first->entry < second->entry ? first : second;
    struct open_block *const newer = older == first ? second : first;
    const struct um_event *a = older->next, *b = newer->next;
    const struct um_event *const a_end = older->end, *const b_end = newer->end;
    size_t count = 0;
    do
        memcpy(&out[count++], b->time < a->time ? b++ : a++, sizeof *out);
    while (a < a_end && b < b_end && count < capacity && (a->time < until || b->time < until));
    older->next = a;
    newer->next = b;
    return count;
}

size_t log_reader_fill(struct log_reader *reader, enum um_stream which, struct timed_event *out,
                       size_t capacity) {
    struct stream *const stream = &reader->streams[which];
    size_t filled = 0;
    for (struct open_block *first; filled < capacity && (first = take_next(reader, which));) {
        if (stream->heap.count > 0) {
            struct open_block *const second = take_top(stream);
            filled +=
                merge_pair(first, second, others_begin(stream), out + filled, capacity - filled);
            put_back(reader, stream, second);
        } else {
            const struct um_event *event = first->next;
            for (size_t left = take_run(first, stream->next_due, capacity - filled); left > 0;
                 left--)
                memcpy(&out[filled++], event++, sizeof *out);
        }
        put_back(reader, stream, first);
    }
    return filled;
}

struct log_state log_reader_state(const struct log_reader *reader) {
    struct log_state state = reader->state;
    state.share_read = (double)reader->blocks_opened / (double)MAX(reader->index.blocks.count, 1);
    return state;
}
