/* Amounts as people read them. Each returns a small struct, so that calls can stand in one printf: as_bytes(x).text */
#ifndef OPL_BASE_UNITS_H
#define OPL_BASE_UNITS_H

typedef struct {
    char text[40];
} amount;

amount as_duration(double ns); /* 12.3 ms */
amount as_bytes(double bytes); /* 1.20 GB */
amount as_count(double count); /* 1,234 or 0.67 */
amount as_percent(double share);
amount as_real(double number); /* three significant digits */

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

#endif
