/* Lists such as "0,4-7", which name ranks and devices in options and in logs. */
#ifndef UM_FORMAT_NUMBER_LIST_H
#define UM_FORMAT_NUMBER_LIST_H

#include <stdbool.h>
#include <stdint.h>

bool um_number_list_is_valid(const char *list);

/* An invalid list holds nothing. */
bool um_number_list_holds(const char *list, uint64_t number);

#endif
