/* Where one allocation's pages lived in one process: rows of addresses by columns of time.
 * Its instances lie in address order, without the space between them. */
#ifndef UM_OUTPUT_HTML_PAGE_MAP_H
#define UM_OUTPUT_HTML_PAGE_MAP_H

#include "analyze/base/json_writer.h"
#include "analyze/output/html/time_axis.h"

struct page_map;

/* A sampled map shows residency samples, and another one counted migrations and faults. */
struct page_map *page_map_create(const struct playback *playback, const struct time_axis *axis,
                                 uint32_t allocation, bool is_sampled);

/* Observations must come in the order of time. */
void page_map_see(struct page_map *map, const struct playback *playback,
                  const struct observation *seen);

/* Appends the map as a JSON object, and destroys it. */
void page_map_complete(struct page_map *map, struct json *out);

#endif
