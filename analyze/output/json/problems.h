#ifndef UM_OUTPUT_JSON_PROBLEMS_H
#define UM_OUTPUT_JSON_PROBLEMS_H

#include "analyze/output/json/values.h"

/* Writes the members "problems" and "findings" of an open object. */
void json_write_problems(FILE *file, struct json *out, const struct report *report,
                         const struct findings *findings);

/* The members "cause", "place" and "allocations". */
void json_problem_key(struct json *out, const struct profile *profile,
                      const struct findings *findings, const struct problem *problem);

#endif
