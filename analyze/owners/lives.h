/* Classifies the flows of an allocation whose life has ended, and books them. */
#ifndef UM_OWNERS_LIVES_H
#define UM_OWNERS_LIVES_H

#include "analyze/owners/accounts.h"

/* `flows` are those of `root` and of its pieces. `booked` describes it, and has no rows yet. */
void book_life(struct accounts *accounts, const struct instance *root, const struct tallies *flows,
               struct booked_life *booked);

/* A piece has its pool's classes, but ranges of its own. */
void give_piece_ranges(struct accounts *accounts, const struct instance *piece, uint32_t row);

#endif
