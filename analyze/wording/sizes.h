/* Sentences about how much room there is, and which bytes are concerned. */
#ifndef UM_WORDING_SIZES_H
#define UM_WORDING_SIZES_H

#include "analyze/wording/places.h"

/* How much room the GPU had, what takes the rest, and by how much the data exceeds it. */
void add_capacity(const struct narrator *narrator, struct buffer *out, uint64_t excess_bytes);

/* "the 1 MiB at offset 4 MiB and ...", for a portion that is not all. */
void add_offsets(struct buffer *out, const struct portion *part);

/* The pages of a finding, on either side. */
struct portion whole_part_of(const struct finding *finding);

#endif
