/* From each array's classified traffic to its findings and their remedies. */
#ifndef UM_FINDINGS_ARRAYS_H
#define UM_FINDINGS_ARRAYS_H

#include "analyze/findings/finding.h"
#include "analyze/findings/setting.h"

/* The findings have no savings yet. */
struct finding_list find_in_arrays(const struct run_setting *setting);

#endif
