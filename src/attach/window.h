/* When a process is recorded: always, between two times, or while a client of `opledger remote` asks. */
#ifndef OPL_ATTACH_WINDOW_H
#define OPL_ATTACH_WINDOW_H

/* Takes the choice from the environment. */
void read_window(void);

/* The first call in a process opens the window, or arranges for that. Call it without the module's lock. */
void watch_window(void);

/* In a forked child, which then watches for itself. */
void forget_window(void);

#endif
