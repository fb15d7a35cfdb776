/* Turns the call paths that allocate into rows. It comes after all merging, since one rank alone
 * may not show that a site serves several arrays. */
#ifndef UM_MODEL_ROWS_H
#define UM_MODEL_ROWS_H

#include "analyze/model/profile.h"

/* Changes the ids of allocations and of what refers to them. A settled profile takes no more input.
 */
void rows_settle(struct profile *profile);

#endif
