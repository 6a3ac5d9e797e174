/* The profiles of JAX, XLA and TensorFlow: HOST.xplane.pb, and the HOST.trace.json.gz that is made from it. */
#ifndef OPL_READ_XPLANE_XPLANE_H
#define OPL_READ_XPLANE_XPLANE_H

#include "read/read.h"

bool xplane_probe(source *input);
void xplane_read(reading *job);

bool xplane_probe_json(source *input);
void xplane_read_json(reading *job);

#endif
