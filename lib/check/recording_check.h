#ifndef UM_CHECK_RECORDING_CHECK_H
#define UM_CHECK_RECORDING_CHECK_H

/* Records known traffic with the collector under this prefix, and gives verdicts on CUPTI, on each
 * counter kind and on what um-report makes of the log. */
/* If recording fails but works with other options, returns those options. Otherwise NULL. */
const char *um_check_recording(const char *prefix);

#endif
