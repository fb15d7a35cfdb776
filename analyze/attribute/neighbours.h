/* Who else is on an array's pages. A fault gives only its page, and takes its neighbours along. */
#ifndef UM_ATTRIBUTE_NEIGHBOURS_H
#define UM_ATTRIBUTE_NEIGHBOURS_H

#include "analyze/attribute/scene.h"

/* Whether a range has a page on which this is the only allocation. */
bool has_page_alone(const struct scene *scene, const struct instance *root, uint64_t base,
                    uint64_t end);

/* Notes the other allocations on the first and last page of a part's own. */
void note_page_mates(struct scene *scene, const struct part *part);

/* Notes the pieces of its pool that share a page with one of scene->owners.parts. */
void note_pool_mates(struct scene *scene, size_t index);

#endif
