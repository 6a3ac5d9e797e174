/* The code, severity and text of each anomaly, made from the list in anomaly.h. */
#include "trace/anomaly.h"

const anomaly_info anomaly_infos[ANOMALY_COUNT] = {
#define X(name, code, severity, message) {#code, SEVERITY_##severity, message},
    ANOMALIES(X)
#undef X
};
