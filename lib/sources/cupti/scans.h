/* Matches a kernel's arguments against the live arrays, and logs which it was passed. */
#ifndef UM_CUPTI_SCANS_H
#define UM_CUPTI_SCANS_H

#include "lib/record/live_arrays.h"
#include "lib/sources/cupti/parameters.h"

enum { UM_PASSED_MAX = 512 };

struct um_array_set {
    enum um_scan_outcome outcome; /* the count is 0 unless this is UM_SCANNED */
    uint32_t count;
    uint64_t hash;
    struct um_array *arrays;
};

/* The kernel that a scan is about, and the time of its launch. */
struct um_scan_subject {
    uint64_t time;
    uint32_t node, correlation;
};

/* um_signature_of, without its lock where this thread has launched the function before. */
const struct um_signature *um_scan_signature(struct um_thread *thread, const void *handle,
                                             const char *name);

/* An empty set that has room for UM_PASSED_MAX arrays, until this thread's next scan. */
struct um_array_set um_scan_begin(struct um_thread *thread);
void um_scan_add(struct um_array_set *set, const struct um_kernel_arguments *arguments);
void um_scan_log(struct um_thread *thread, struct um_scan_subject subject,
                 const struct um_array_set *set);

/* Begins, adds and logs in one call, and is much faster where the same pointers were passed
 * before. */
void um_scan_and_log(struct um_thread *thread, struct um_scan_subject subject,
                     const struct um_kernel_arguments *arguments);

void um_scan_each_word(const struct um_kernel_arguments *arguments, void (*see)(uint64_t word));

#endif
