/* Which rank of which run each database among the inputs is. */
#ifndef UM_INPUT_FILES_IMPORT_RANKS_H
#define UM_INPUT_FILES_IMPORT_RANKS_H

#include "analyze/input/files/input_list.h"
#include "analyze/input/import/import.h"

/* One for each input, to be freed; they borrow from the inputs. NULL unless there are several
 * databases, which must have been described. */
struct import_place *import_places(const struct input_list *inputs);

#endif
