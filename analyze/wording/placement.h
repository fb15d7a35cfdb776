/* Evidence about where an array lies, and about the room on the GPU. */
#ifndef UM_WORDING_PLACEMENT_H
#define UM_WORDING_PLACEMENT_H

#include "analyze/wording/clues.h"

void add_manner(struct evidence *evidence, const struct subject *subject);
void add_flood(struct evidence *evidence, const struct subject *subject);
void add_use_in_place(struct evidence *evidence, const struct subject *subject);
void add_evictions(struct evidence *evidence, const struct subject *subject);
void add_misfit(struct evidence *evidence, const struct subject *subject);
void add_samples(struct evidence *evidence, const struct subject *subject);

#endif
