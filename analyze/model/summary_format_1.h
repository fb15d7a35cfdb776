/* Summaries of format 1 hold facts about each row where later ones hold classified traffic. */
#ifndef UM_MODEL_SUMMARY_FORMAT_1_H
#define UM_MODEL_SUMMARY_FORMAT_1_H

#include "analyze/model/profile.h"

/* `profile` holds one such summary and nothing else. */
void convert_format_1(struct profile *profile);

#endif
