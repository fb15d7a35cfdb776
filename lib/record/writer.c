#include "lib/record/writer.h"

#include "lib/base/clock.h"
#include "lib/base/descriptor_table.h"
#include "lib/base/helper.h"
#include "lib/base/host.h"
#include "lib/base/table.h"
#include "lib/config/active_options.h"
#include "lib/format/log_head.h"
#include "lib/format/log_writer.h"
#include "lib/record/batch.h"
#include "lib/record/log_file.h"
#include "lib/record/meta.h"
#include "lib/record/namer.h"
#include "lib/record/queue.h"
#include "lib/record/recording.h"
#include "lib/record/stand_in.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    USUAL_LEVEL = 3, /* nearly as fast as zlib's level 1, and 4 to 8% smaller on real traces */
    START_WAIT_MS = 500,
    FLUSH_EVERY_MS = 1200, /* the timer asks sooner, unless it is stuck in CUPTI */
    STUCK_AFTER_MS = 30 * 1000,
    ENDING_BYTES = 1024,       /* for the last note, block headers and the end marker */
    NAMES_BYTES_MAX = 1 << 20, /* kept free for names; at most a quarter of --max-size */
};

static struct writer {
    struct um_helper thread;
    sem_t has_begun;
    const char *folder, *stem;
    const struct um_event *_Atomic last_words;
    struct um_log_file file;
    char *stand_in;
    struct um_log_writer *log;
    struct um_table instructions; /* of CPU faults */
    size_t unflushed_bytes;
    atomic_bool should_flush;
    bool is_local, has_failed, is_over_size, is_whole;
} writer;

static void list_instruction(const struct um_event *fault) {
    const uint64_t pc = fault->cpu_fault.pc;
    writer.instructions.entry_size = sizeof pc;
    if (pc == 0 || um_table_find(&writer.instructions, pc) ||
        !um_table_put(&writer.instructions, pc))
        return;
    writer.unflushed_bytes += um_queued_size(UM_EVENT_INSTRUCTION);
    um_log_writer_append(writer.log, UM_EVENT(fault->time, INSTRUCTION, instruction, pc));
}

static void append(const struct um_event *event) {
    if (event->type == UM_EVENT_CPU_FAULT)
        list_instruction(event);
    const size_t text = event->type == UM_EVENT_STRING ? event->string.text.length : 0;
    writer.unflushed_bytes += um_queued_size(event->type) + text;
    if (!um_log_writer_append(writer.log, event))
        writer.has_failed = true;
    if (event->type == UM_EVENT_PROCESS && writer.is_local && !writer.stand_in)
        writer.stand_in = um_stand_in_write(writer.folder, writer.stem, event, writer.file.path);
}

static void flush(void) {
    append(UM_EVENT(um_now(), CLOCKS, clocks, .realtime = um_clock_read(CLOCK_REALTIME),
                    .monotonic = um_clock_read(CLOCK_MONOTONIC)));
    if (!um_log_writer_flush(writer.log))
        writer.has_failed = true;
    writer.unflushed_bytes = 0;
}

static bool is_near_cap(size_t margin) {
    const uint64_t cap = um_options.max_size;
    const uint64_t names = cap / 4 < NAMES_BYTES_MAX ? cap / 4 : NAMES_BYTES_MAX;
    return cap && writer.file.size + margin + (um_namer_is_known() ? names : 0) > cap;
}

/* An event takes less room in the file than in the queue, so the queued size of unflushed events is
 * a safe estimate of how far the file will grow. */
static void append_within_cap(const struct um_event *event) {
    if (!writer.is_over_size && is_near_cap(writer.unflushed_bytes + ENDING_BYTES)) {
        flush();
        writer.is_over_size = is_near_cap(2 * ENDING_BYTES);
    }
    const bool is_definition = event->type == UM_EVENT_STRING || event->type == UM_EVENT_FRAME;
    const bool is_key_fact = um_event_stream(event->type) == UM_STREAM_META && !is_definition;
    if (!writer.is_over_size || is_key_fact)
        append(event);
}

static bool is_writing(void) {
    return !writer.has_failed && !writer.is_over_size;
}

/* The META events are drained after the queues were taken, and written first, so every id is
 * defined before an event uses it. */
static bool write_pass(void) {
    um_log_writer_set_level(writer.log, um_queues_are_backed_up() ? Z_NO_COMPRESSION : USUAL_LEVEL);
    const bool has_more = um_queues_take(um_batch_add);
    um_meta_drain(append_within_cap);
    um_batch_drain(append_within_cap);
    um_queues_recycle();
    return has_more && is_writing();
}

static void write_until_stopped(struct um_helper *thread) {
    uint64_t flushed_at = um_clock_read(CLOCK_MONOTONIC);
    for (bool has_more = false; is_writing();) {
        const unsigned waited =
            (unsigned)((um_clock_read(CLOCK_MONOTONIC) - flushed_at) / UM_NS_PER_MS);
        const unsigned left = waited < FLUSH_EVERY_MS ? FLUSH_EVERY_MS - waited : 0;
        if (!um_helper_sleep(thread, has_more ? 0 : left))
            break;
        const bool is_due = atomic_exchange(&writer.should_flush, false) || left == 0;
        has_more = write_pass();
        if (is_due) {
            flush();
            flushed_at = um_clock_read(CLOCK_MONOTONIC);
        }
    }
    while (is_writing() && write_pass())
        continue;
}

static void end_log(void) {
    if (writer.is_over_size) {
        um_note_and_warn(UM_NOTE_TRUNCATED,
                         "Recording stopped when the log reached its cap of %" PRIu64
                         " bytes. Raise --max-size, or record less with --migrations-only.",
                         um_options.max_size);
        um_meta_drain(append_within_cap);
    }
    for (const struct um_event *event = writer.last_words; event && event->type; event++)
        append(event);
    flush();
    writer.is_whole = um_log_writer_end(writer.log, um_now());
}

static bool create_file(void) {
    const char *const local = um_options.local_dir;
    writer.is_local = local && um_log_file_init(&writer.file, local, writer.stem, UM_LOG_SUFFIX);
    if (local && !writer.is_local)
        um_warn("cannot write in %s, given by --local-dir or UMPROF_LOCAL_DIR: %m. The log goes "
                "straight to %s.",
                local, writer.folder);
    if (writer.is_local ||
        um_log_file_init(&writer.file, writer.folder, writer.stem, UM_LOG_SUFFIX))
        return true;
    um_warn(UM_NO_OUTPUT_FOLDER_TEXT, writer.folder);
    return false;
}

static void deliver(void) {
    if (!um_log_file_move(&writer.file, writer.folder, writer.stem))
        writer.is_whole = false;
    else if (writer.stand_in)
        unlink(writer.stand_in);
    free(writer.stand_in);
    writer.stand_in = NULL;
}

static void run(struct um_helper *thread) {
    const bool is_private = um_descriptors_make_private(UM_WITH_STDERR);
    if (create_file())
        writer.log = um_log_writer_create(um_log_file_append, &writer.file, USUAL_LEVEL);
    if (writer.log) {
        write_pass();
        flush();
    }
    if (!writer.log || writer.has_failed)
        um_recording_switch_off();
    sem_post(&writer.has_begun);
    if (writer.log) {
        /* Only with a private descriptor table: if the host closed the connection, the log would be
         * named while we still write it. */
        const int namer = is_private ? um_namer_request(-1, writer.file.path) : -1;
        write_until_stopped(thread);
        um_recording_switch_off();
        end_log();
        if (writer.is_local)
            deliver();
        um_namer_await(um_namer_request(namer, writer.file.path), &writer.file.progress);
    } else {
        um_namer_decline();
    }
    um_table_finish(&writer.instructions);
    um_log_writer_destroy(writer.log);
    um_log_file_finish(&writer.file);
}

bool um_writer_start(const char *folder, const char *stem) {
    writer.folder = folder;
    writer.stem = stem;
    sem_init(&writer.has_begun, 0, 0);
    um_queues_set_writer(&writer.thread);
    if (!folder || !stem || !um_helper_start(&writer.thread, "umprof-writer", run))
        return false;
    um_semaphore_wait(&writer.has_begun, START_WAIT_MS);
    return true;
}

void um_writer_flush(void) {
    writer.should_flush = true;
    um_helper_wake(&writer.thread);
}

const char *um_writer_finish(const struct um_event *last_words) {
    writer.last_words = last_words;
    for (unsigned progress = writer.file.progress; !um_helper_stop(&writer.thread, STUCK_AFTER_MS);
         progress = writer.file.progress) {
        if (progress == writer.file.progress) {
            um_warn("the disk has taken nothing for %d s; the log is left unfinished.",
                    STUCK_AFTER_MS / 1000);
            return NULL;
        }
    }
    return writer.is_whole ? writer.folder : NULL;
}

void um_writer_forget(void) {
    if (writer.file.path)
        um_descriptor_close(&writer.file.descriptor);
    UM_ABANDON(writer);
    writer = (struct writer){0};
    um_batch_forget();
}
