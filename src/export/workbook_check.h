/* Reads a finished workbook back. libxlsxwriter writes each part to a temporary file and ignores the errors of those
 * writes, so on a full disk it packs parts that are cut short and reports success. This holds one part at a time. */
#ifndef OPL_EXPORT_WORKBOOK_CHECK_H
#define OPL_EXPORT_WORKBOOK_CHECK_H

#include "base/arena.h"

/* Whether every XML part of the zip file at `path` closes all the elements that it opens. */
bool workbook_is_whole(arena *scratch, const char *path);

#endif
