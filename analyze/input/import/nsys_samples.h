/* Who called a faulting routine, inferred from Nsight Systems' periodic CPU samples. */
#ifndef UM_INPUT_IMPORT_NSYS_SAMPLES_H
#define UM_INPUT_IMPORT_NSYS_SAMPLES_H

#include "analyze/input/import/nsys_frames.h"

struct nsys_samples;

/* NULL where the trace has no sample inside a routine that faulted. */
struct nsys_samples *nsys_samples_load(struct importer *importer, struct nsys_frames *frames);
void nsys_samples_destroy(struct nsys_samples *samples);

/* The log's stack of the callers that all samples near `time` in the fault's routine agree on,
 * or 0. */
uint32_t nsys_sampled_callers(struct nsys_samples *samples, struct import_process *process,
                              const struct nsys_frame *fault, int64_t time);

#endif
