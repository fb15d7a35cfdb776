/* What the JSON report and the JSON diff share. */
#ifndef UM_OUTPUT_JSON_VALUES_H
#define UM_OUTPUT_JSON_VALUES_H

#include "analyze/base/json_writer.h"
#include "analyze/output/report/report.h"

enum { JSON_SCHEMA = 1 };

/* The line breaks before members of the document, and before items of its long arrays. */
#define MEMBER_LINE "\n "
#define ITEM_LINE "\n  "

/* Members of an object that is open. */
void json_traffic(struct json *out, const struct metrics *metrics);
void json_region(struct json *out, const struct profile *profile, uint32_t region);
void json_times(struct json *out, const struct metrics *metrics);
void json_row_key(struct json *out, const struct report *report, size_t row);

void json_frame(struct json *out, const char *key, const struct profile *profile,
                const struct frame *frame);
void json_stack(struct json *out, const char *key, const struct profile *profile, uint32_t stack);
void json_saving(struct json *out, const char *key, const struct saving *saving);
void json_window(struct json *out, const char *key, const struct run_window *window);
void json_coverage(struct json *out, const char *key, const struct coverage *coverage);

#endif
