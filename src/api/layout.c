/* Stops the build if a public struct changes in a way that a program built against an older header cannot survive. */
#include <opledger/opledger.h>

/* The library knows a caller's fields only by `size`, which a field that fits into padding would leave unchanged. */
_Static_assert(sizeof(opl_step_change) == offsetof(opl_step_change, doubt) + sizeof(const char *),
               "a new field must make `size` larger: end the struct without padding, and name its last field here");
_Static_assert(sizeof(opl_query) == offsetof(opl_query, per_step) + 2 * sizeof(int),
               "a new field must make `size` larger: end the struct without padding, and name its last field here");
