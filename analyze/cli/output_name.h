/* What the name of an output file asks for. */
#ifndef UM_CLI_OUTPUT_NAME_H
#define UM_CLI_OUTPUT_NAME_H

#include "analyze/output/formats.h"

enum output_name {
    NAME_IS_NEUTRAL, /* it has no extension, or one such as .txt or .4211 */
    NAME_OF_FORMAT,
    NAME_OF_LOG,
    NAME_IS_UNKNOWN,
};

/* Sets *format for NAME_OF_FORMAT. Case does not matter. */
enum output_name output_name_of(const char *path, const struct format **format);

#endif
