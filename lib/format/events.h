/* The one event table. Structs, both codecs and `um-report dump` derive from it.
 * Add events with new numbers and fields at the end of an event; change nothing else. */
#ifndef UM_FORMAT_EVENTS_H
#define UM_FORMAT_EVENTS_H

#include "lib/format/values.h"

#include <stddef.h>
#include <stdint.h>

enum um_stream {
    UM_STREAM_META, /* definitions, settings and notes: unsorted, read before the others */
    UM_STREAM_HOST,
    UM_STREAM_GPU,
    UM_STREAM_UM,
    UM_STREAM_SAMPLES,
    UM_STREAM_COUNT,
    UM_STREAM_PADDING = 254, /* an end marker that was overwritten when names were added */
    UM_STREAM_END = 255,
};

/* Borrowed bytes, not terminated. */
struct um_text {
    const char *data;
    size_t length;
};

/* clang-format off */
#define UM_EVENTS(E)                               \
    E(1, META, PROCESS, process)                   \
    E(2, META, STRING, string)                     \
    E(3, META, MODULE, module)                     \
    E(4, META, MODULE_GONE, module_gone)           \
    E(5, META, FRAME, frame)                       \
    E(6, META, DEVICE, device)                     \
    E(7, META, COVERAGE, coverage)                 \
    E(8, META, CONFIGURE, configure)               \
    E(9, META, NOTE, note)                         \
    E(10, META, LOSS, loss)                        \
    E(11, META, PROPERTY, property)                \
    E(12, META, METADATA, metadata)                \
    E(13, META, THREAD_NAME, thread_name)          \
    E(14, META, CLOCKS, clocks)                    \
    E(15, META, EXIT, exit)                        \
    E(16, META, INSTRUCTION, instruction)          \
    E(17, META, SYMBOL, symbol)                    \
    E(18, META, SOURCE_FILE, source_file)          \
    E(32, HOST, ALLOCATE, allocate)                \
    E(33, HOST, FREE, free)                        \
    E(34, HOST, PIECE, piece)                      \
    E(35, HOST, PIECE_RESIZE, piece_resize)        \
    E(36, HOST, PIECE_END, piece_end)              \
    E(37, HOST, NAME, name)                        \
    E(38, HOST, PUSH, push)                        \
    E(39, HOST, POP, pop)                          \
    E(40, HOST, RANGE_START, range_start)          \
    E(41, HOST, RANGE_END, range_end)              \
    E(42, HOST, MARK, mark)                        \
    E(43, HOST, LAUNCH, launch)                    \
    E(44, HOST, CALL, call)                        \
    E(45, HOST, DEVICE_MEMORY, device_memory)      \
    E(46, HOST, THREAD_END, thread_end)            \
    E(47, HOST, WINDOW, window)                    \
    E(48, HOST, PASSED, passed)                    \
    E(49, HOST, SCAN, scan)                        \
    E(64, GPU, OPERATION, operation)               \
    E(80, UM, MIGRATION, migration)                \
    E(81, UM, CPU_FAULT, cpu_fault)                \
    E(82, UM, GPU_FAULT, gpu_fault)                \
    E(83, UM, THRASHING, thrashing)                \
    E(84, UM, THROTTLING, throttling)              \
    E(85, UM, REMOTE_MAP, remote_map)              \
    E(86, UM, OTHER_COUNTER, other_counter)        \
    E(96, SAMPLES, FAULT_SAMPLE, fault_sample)     \
    E(97, SAMPLES, RESIDENCY, residency)           \
    E(98, SAMPLES, FAULT_FLOOD, fault_flood)

/* F(type, name, coding). String, frame and module ids count from 1 in each log; 0 is "none".
 * A `stack` is the id of its innermost frame. A `thread` is the kernel's thread id. */

/* rank is -1 and ranks 0 where no launcher names them. All processes of a run share `run`.
 * The first program_bytes of command name the program, and the rest is its arguments. Processes
 * that descend from one um-record, or from one rank, share `launch`. Both are 0 where unknown. */
#define UM_FIELDS_process(F) F(uint32_t, pid, PLAIN) F(int32_t, rank, SIGNED)                   \
    F(uint32_t, ranks, PLAIN) F(uint32_t, page_size, PLAIN) F(uint8_t, origin, PLAIN)           \
    F(struct um_text, host, TEXT) F(struct um_text, command, TEXT) F(struct um_text, run, TEXT) \
    F(uint32_t, program_bytes, PLAIN) F(uint32_t, launch, PLAIN)
#define UM_FIELDS_string(F) F(uint32_t, id, DELTA) F(struct um_text, text, TEXT)
/* Stamped with the last time at which it was known to be absent. build_id is in hex; file_size
 * and file_time (mtime, ns) tell a rebuilt file where there is no build-id. */
#define UM_FIELDS_module(F) F(uint32_t, id, DELTA) F(uint64_t, bias, ADDRESS)                   \
    F(uint64_t, start, ADDRESS) F(uint64_t, end, ADDRESS) F(struct um_text, path, TEXT)         \
    F(struct um_text, build_id, TEXT) F(uint64_t, file_size, PLAIN) F(uint64_t, file_time, PLAIN)
/* Stamped with the first time at which it was seen to be gone. */
#define UM_FIELDS_module_gone(F) F(uint32_t, id, DELTA)
/* A node of the stack prefix tree; caller < id. pc is a return address unless is_exact.
 * Imports, which have no binaries, give function, file and line. inference is a um_inference. */
#define UM_FIELDS_frame(F) F(uint32_t, id, DELTA) F(uint32_t, caller, DELTA)                    \
    F(uint64_t, pc, ADDRESS) F(uint32_t, module, PLAIN) F(uint8_t, is_exact, PLAIN)             \
    F(uint32_t, function, PLAIN) F(uint32_t, file, PLAIN) F(uint32_t, line, PLAIN)              \
    F(uint8_t, inference, PLAIN)
/* uuid is in hex, or empty. numa_node is the node of the GPU's own memory, or -1. */
#define UM_FIELDS_device(F) F(uint32_t, device, PLAIN) F(uint64_t, memory_bytes, SIZE)          \
    F(int32_t, numa_node, SIGNED) F(struct um_text, name, TEXT) F(struct um_text, uuid, TEXT)
/* Sets of um_counter and um_feature that are on; several records add up. */
#define UM_FIELDS_coverage(F) F(uint32_t, counters, PLAIN) F(uint32_t, features, PLAIN)
/* One attempt to configure a set of counters, and its CUptiResult. */
#define UM_FIELDS_configure(F) F(uint32_t, counters, PLAIN) F(uint32_t, scope, PLAIN)           \
    F(uint32_t, result, PLAIN)
/* text gives the cause and the remedy, and no rank or pid, so that equal notes merge. */
#define UM_FIELDS_note(F) F(struct um_text, code, TEXT) F(struct um_text, text, TEXT)
/* Records lost since the last loss record of this um_loss_kind. */
#define UM_FIELDS_loss(F) F(uint8_t, kind, PLAIN) F(uint64_t, count, PLAIN)
#define UM_FIELDS_property(F) F(struct um_text, key, TEXT) F(struct um_text, value, TEXT)
#define UM_FIELDS_metadata(F) F(struct um_text, key, TEXT) F(struct um_text, value, TEXT)
#define UM_FIELDS_thread_name(F) F(uint32_t, thread, PLAIN) F(struct um_text, name, TEXT)
/* The system's clocks at this record's time; also shows that the process was still running. */
#define UM_FIELDS_clocks(F) F(uint64_t, realtime, DELTA) F(uint64_t, monotonic, DELTA)
/* The status, from 0 to 255, with which the program exited. */
#define UM_FIELDS_exit(F) F(uint32_t, status, PLAIN)
/* Each pc that CPU faults have, once, so that naming them takes no pass over the faults. */
#define UM_FIELDS_instruction(F) F(uint64_t, pc, ADDRESS)
/* What an address is, in the terms of its module's file. Depth 0 is the function, and the depths
 * after it are the calls inlined there. function is demangled. folder is where the compiler ran. */
#define UM_FIELDS_symbol(F) F(uint32_t, module, PLAIN) F(uint64_t, address, DELTA)              \
    F(uint32_t, depth, PLAIN) F(uint32_t, line, PLAIN) F(struct um_text, function, TEXT)        \
    F(struct um_text, file, TEXT) F(struct um_text, folder, TEXT)
/* The hash, in hex, of a file that a module was built from, or of a script if module is 0. */
#define UM_FIELDS_source_file(F) F(uint32_t, module, PLAIN) F(struct um_text, path, TEXT)       \
    F(struct um_text, sha256, TEXT)

/* serial pairs a free with its allocation when threads race for one address; 0 pairs by address.
 * is_pooled: it came from a CUDA memory pool. */
#define UM_FIELDS_allocate(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)          \
    F(uint64_t, bytes, SIZE) F(uint32_t, serial, DELTA) F(uint32_t, stack, PLAIN)               \
    F(uint8_t, kind, PLAIN) F(uint32_t, name, PLAIN) F(uint8_t, is_pooled, PLAIN)
#define UM_FIELDS_free(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)              \
    F(uint32_t, serial, DELTA)
/* A Kokkos View or an NVTX memory region, as reported. It counts only inside an allocation. */
#define UM_FIELDS_piece(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)             \
    F(uint64_t, bytes, SIZE) F(uint32_t, name, PLAIN) F(uint32_t, stack, PLAIN)                 \
    F(uint8_t, source, PLAIN)
#define UM_FIELDS_piece_resize(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)      \
    F(uint64_t, bytes, SIZE) F(uint8_t, source, PLAIN)
#define UM_FIELDS_piece_end(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)         \
    F(uint8_t, source, PLAIN)
/* An NVTX name for the innermost range that holds the address. */
#define UM_FIELDS_name(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)              \
    F(uint32_t, name, PLAIN)
/* A pop closes its thread's last push of the same kind and domain (a string id). */
#define UM_FIELDS_push(F) F(uint32_t, thread, DELTA) F(uint32_t, name, PLAIN)                   \
    F(uint8_t, kind, PLAIN) F(uint32_t, domain, PLAIN)
#define UM_FIELDS_pop(F) F(uint32_t, thread, DELTA) F(uint8_t, kind, PLAIN)                     \
    F(uint32_t, domain, PLAIN)
#define UM_FIELDS_range_start(F) F(uint32_t, thread, DELTA) F(uint64_t, id, DELTA)              \
    F(uint32_t, name, PLAIN) F(uint8_t, kind, PLAIN) F(uint32_t, domain, PLAIN)
#define UM_FIELDS_range_end(F) F(uint32_t, thread, DELTA) F(uint64_t, id, DELTA)
#define UM_FIELDS_mark(F) F(uint32_t, thread, DELTA) F(uint32_t, name, PLAIN)                   \
    F(uint32_t, domain, PLAIN)
/* A call that starts kernels, memsets or memcpys, stamped at entry. queue is any number that is
 * equal for calls on one CUDA stream. */
#define UM_FIELDS_launch(F) F(uint32_t, thread, DELTA) F(uint32_t, correlation, DELTA)          \
    F(uint32_t, stack, PLAIN) F(uint64_t, queue, DELTA)
/* A um_call_kind that succeeded, stamped at entry; one record for each range of a batch. argument is
 * the um_advice or the attach flags. The first record of a batch has all of its duration. Imports
 * know no arguments or durations, and leave them 0. */
#define UM_FIELDS_call(F) F(uint32_t, thread, DELTA) F(uint8_t, kind, PLAIN)                    \
    F(uint64_t, address, ADDRESS) F(uint64_t, bytes, SIZE) F(uint32_t, stack, PLAIN)            \
    F(uint32_t, argument, PLAIN) F(uint8_t, location, PLAIN) F(int32_t, location_id, SIGNED)    \
    F(uint64_t, queue, DELTA) F(uint32_t, duration, PLAIN)
/* cudaMalloc and its relatives. A free repeats the size, stack and device of its allocation. */
#define UM_FIELDS_device_memory(F) F(uint64_t, bytes, SIZE) F(uint32_t, stack, PLAIN)           \
    F(uint32_t, device, PLAIN) F(uint8_t, is_freed, PLAIN)
/* A thread that made calls has ended, so no later fault is its own. */
#define UM_FIELDS_thread_end(F) F(uint32_t, thread, DELTA)
/* The new um_window_state, in a log that has a window property. Such a log begins resting. */
#define UM_FIELDS_window(F) F(uint8_t, state, PLAIN)
/* One of the `count` arrays of a set, which replaces the set in this thread's slot. The range is that
 * of an allocation or a piece as it was logged, and never the pointer that was passed. */
#define UM_FIELDS_passed(F) F(uint32_t, thread, DELTA) F(uint32_t, slot, DELTA)                 \
    F(uint32_t, index, PLAIN) F(uint32_t, count, DELTA) F(uint64_t, address, ADDRESS)           \
    F(uint64_t, bytes, SIZE)
/* The kernels with this correlation and node were passed the set that is now in this thread's slot;
 * slot 0 is the empty set. outcome is a um_scan_outcome. It has the time of its launch. A plain
 * copy has one too, for the arrays at its two ends. */
#define UM_FIELDS_scan(F) F(uint32_t, thread, DELTA) F(uint32_t, correlation, DELTA)            \
    F(uint32_t, node, DELTA) F(uint32_t, slot, PLAIN) F(uint8_t, outcome, PLAIN)

/* name may be mangled. is_unfinished: it still ran when its record was forced out. bytes: what
 * a memcpy copied, and blocks: the size of a kernel's grid; each is 0 where it is not known. node:
 * what tells the kernels of one launch of a graph apart; else 0. source and destination are a
 * memcpy's um_copied_memory. */
#define UM_FIELDS_operation(F) F(uint64_t, duration, PLAIN) F(uint32_t, correlation, DELTA)     \
    F(uint32_t, name, PLAIN) F(uint32_t, stream, DELTA) F(uint8_t, kind, PLAIN)                 \
    F(uint32_t, device, PLAIN) F(uint8_t, is_unfinished, PLAIN) F(uint64_t, bytes, SIZE)       \
    F(uint32_t, blocks, PLAIN) F(uint32_t, node, DELTA) F(uint8_t, source, PLAIN)               \
    F(uint8_t, destination, PLAIN)

/* direction is a um_counter. device is the GPU; between GPUs it is the destination, and peer the
 * source. */
#define UM_FIELDS_migration(F) F(uint8_t, direction, PLAIN) F(uint32_t, cause, PLAIN)           \
    F(uint64_t, address, ADDRESS) F(uint64_t, bytes, SIZE) F(uint64_t, duration, PLAIN)         \
    F(uint32_t, device, PLAIN) F(uint32_t, peer, PLAIN)
/* Imports give a stack in place of pc: one frame, and any callers that they infer. */
#define UM_FIELDS_cpu_fault(F) F(uint64_t, address, ADDRESS) F(uint32_t, stack, PLAIN)          \
    F(uint32_t, access, PLAIN) F(uint64_t, pc, ADDRESS)
#define UM_FIELDS_gpu_fault(F) F(uint64_t, address, ADDRESS) F(uint32_t, access, PLAIN)         \
    F(uint64_t, faults, PLAIN) F(uint64_t, duration, PLAIN) F(uint32_t, device, PLAIN)
/* devices has a bit for each GPU. Bit 0 of flags: the CPU takes part. */
#define UM_FIELDS_thrashing(F) F(uint64_t, address, ADDRESS) F(uint64_t, bytes, SIZE)           \
    F(uint64_t, devices, PLAIN) F(uint32_t, flags, PLAIN)
/* Bit 0 of flags: the throttled processor is the CPU. */
#define UM_FIELDS_throttling(F) F(uint64_t, address, ADDRESS) F(uint64_t, duration, PLAIN)      \
    F(uint32_t, processor, PLAIN) F(uint32_t, flags, PLAIN)
/* CUPTI does not say which of its two ids holds the memory, so both stay raw. */
#define UM_FIELDS_remote_map(F) F(uint64_t, address, ADDRESS) F(uint64_t, bytes, SIZE)          \
    F(uint32_t, cause, PLAIN) F(uint32_t, source_id, PLAIN) F(uint32_t, destination_id, PLAIN)
/* A counter kind that this version does not know, with CUPTI's fields. */
#define UM_FIELDS_other_counter(F) F(uint32_t, kind, PLAIN) F(uint64_t, address, ADDRESS)       \
    F(uint64_t, value, PLAIN) F(uint64_t, end, DELTA) F(uint32_t, source_id, PLAIN)             \
    F(uint32_t, destination_id, PLAIN) F(uint32_t, flags, PLAIN)

/* A page fault that the kernel sampled; the innermost frame is the faulting instruction. Without
 * UM_FEATURE_FAULT_STACKS only some faults have one, and it counts as no fault of its own. */
#define UM_FIELDS_fault_sample(F) F(uint32_t, thread, DELTA) F(uint64_t, address, ADDRESS)      \
    F(uint32_t, stack, PLAIN)
/* Where one slice of one allocation lived, estimated from samples; the rest was untouched. An
 * allocation has the same slices, at most 64, in each sweep. A sweep's records share one time. */
#define UM_FIELDS_residency(F) F(uint64_t, address, ADDRESS) F(uint64_t, bytes, SIZE)           \
    F(uint64_t, host_bytes, SIZE) F(uint64_t, gpu_bytes, SIZE)
/* Page faults began to come too fast for the default sampling, or it has resumed after that. */
#define UM_FIELDS_fault_flood(F) F(uint8_t, has_begun, PLAIN)
/* clang-format on */

#define UM_DECLARE_NUMBER(number, stream, NAME, name) UM_EVENT_##NAME = (number),
enum um_event_type { UM_EVENTS(UM_DECLARE_NUMBER) };

/* Some events fit a cache line only without padding. */
#define UM_LAYOUT_HOST __attribute__((packed, aligned(8)))
#define UM_LAYOUT_GPU UM_LAYOUT_HOST
#define UM_LAYOUT_META
#define UM_LAYOUT_UM
#define UM_LAYOUT_SAMPLES

#define UM_DECLARE_FIELD(type, name, coding) type name;
#define UM_DECLARE_STRUCT(number, stream, NAME, name) \
    struct UM_LAYOUT_##stream um_##name {             \
        UM_FIELDS_##name(UM_DECLARE_FIELD)            \
    };
UM_EVENTS(UM_DECLARE_STRUCT)

#define UM_DECLARE_MEMBER(number, stream, NAME, name) struct um_##name name;
struct um_event {
    uint64_t time; /* nanoseconds on CUPTI's clock; the start, where there is a duration */
    enum um_event_type type;
    union {
        UM_EVENTS(UM_DECLARE_MEMBER)
    };
};

static inline enum um_stream um_event_stream(enum um_event_type type) {
#define UM_STREAM_OF(number, stream, NAME, name) [number] = UM_STREAM_##stream,
    static const uint8_t streams[] = {UM_EVENTS(UM_STREAM_OF)};
    return (enum um_stream)streams[type];
}

static inline uint32_t um_blocks_of(uint64_t x, uint64_t y, uint64_t z) {
    const double blocks = (double)x * (double)y * (double)z;
    return blocks < UINT32_MAX ? (uint32_t)blocks : UINT32_MAX;
}

/* A NULL string gives empty text. */
struct um_text um_text_of(const char *string);

#endif
