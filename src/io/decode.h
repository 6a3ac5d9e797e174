/* The decoders that a source can be stacked from: gzip, zstd, xz and UTF-16. */
#ifndef OPL_IO_DECODE_H
#define OPL_IO_DECODE_H

#include "io/source.h"

/* A source that decodes `inner`, or NULL if its first bytes call for none. */
source *decoder_for(source *inner);

#endif
