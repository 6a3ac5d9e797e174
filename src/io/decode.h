/* Undoes gzip, zstd, xz and UTF-16 while a file is read. Each is known by its first bytes, whatever the file's name. A
 * decoder is itself a source, so one can read from another, as for a UTF-16 file that was compressed. */
#ifndef OPL_IO_DECODE_H
#define OPL_IO_DECODE_H

#include "io/source.h"

/* A source that decodes `inner`, or NULL if its first bytes call for none. */
source *decoder_for(source *inner);

#endif
