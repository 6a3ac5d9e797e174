/* A table as CSV or JSON: complete, and in valid UTF-8. */
#ifndef OPL_IO_ROWS_H
#define OPL_IO_ROWS_H

#include "base/table.h"
#include "io/output.h"

void write_csv(output *to, const table *rows);
void write_json(output *to, const table *rows);

/* A quoted string that is also safe inside an HTML script element and on a terminal. */
void add_json_string(text *to, const char *string);

/* A finite number, with the fewest digits that read back the same. */
void add_real(text *to, double number);

#endif
