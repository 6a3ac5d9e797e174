/* Writes amounts as people read them, to about three digits, for screens and notes. JSON and CSV keep exact numbers.
 *
 * Each function returns its text in a small struct, so nothing is allocated and several calls can stand in one
 * printf(), as `as_bytes(x).text`. That text lasts only to the end of the statement, unless the struct is kept in a
 * variable. */
#ifndef OPL_BASE_UNITS_H
#define OPL_BASE_UNITS_H

typedef struct {
    char text[40];
} amount;

amount as_duration(double ns);   /* 12.3 ms */
amount as_change(double ns);     /* +12.3 ms */
amount as_bytes(double bytes);   /* 1.20 GB */
amount as_count(double count);   /* 1,234 or 0.67 */
amount as_percent(double share); /* 0.085 gives 8.5% */
amount as_real(double number);   /* three significant digits */

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

#endif
