/* The text report by region. */
#ifndef UM_OUTPUT_TEXT_TREE_H
#define UM_OUTPUT_TEXT_TREE_H

#include "analyze/output/report/report.h"

void write_region_tree(FILE *out, const struct report *report);

#endif
