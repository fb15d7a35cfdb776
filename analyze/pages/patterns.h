/* Says how one array had each of its classes, from all that its life showed. */
#ifndef UM_PAGES_PATTERNS_H
#define UM_PAGES_PATTERNS_H

#include "analyze/pages/classes.h"
#include "analyze/pages/study.h"

/* The entry of a class and leg with the most bytes, leaving out the headers' doing; may be NULL. */
const struct flow_entry *heaviest_entry(const struct life *life, enum traffic_class class,
                                        enum leg leg);

/* All but what the host's code and the process's other arrays show. */
pattern pattern_of_class(const struct life *life, enum traffic_class class,
                         const struct surroundings *surroundings);

#endif
