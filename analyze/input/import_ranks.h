/* Which rank of which run each database among the inputs is. */
#ifndef UM_INPUT_IMPORT_RANKS_H
#define UM_INPUT_IMPORT_RANKS_H

#include "analyze/input/import.h"
#include "analyze/input/input_file.h"

/* One for each input, to be freed; they borrow from the inputs. NULL unless there are several
 * databases, each of which is then opened briefly. */
struct import_place *import_places(const struct input_list *inputs);

#endif
