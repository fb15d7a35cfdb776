/* Groups findings into problems, one for each edit. */
#ifndef UM_FINDINGS_PROBLEMS_H
#define UM_FINDINGS_PROBLEMS_H

#include "analyze/findings/finding.h"

/* Sets each finding's `problem`. The problems get their situations, plans and places, but no
 * members or figures. */
struct problem_list group_findings(struct finding_list *list, const struct profile *profile);

#endif
