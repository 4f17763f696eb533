/* What to suggest where no target was set and the accuracy leaves room. */
#ifndef QCC_COMPILER_PRECISION_ADVICE_H
#define QCC_COMPILER_PRECISION_ADVICE_H

/* Below the first, the noise has a sixth of the signal's amplitude, and many decisions change.
 * Below the second, a task's metric can lose a point. */
enum { POOR_SQNR_DB = 15, SAFE_SQNR_DB = 30 };

/* A value for each of two options, 0 if there is none, and what is predicted of it. */
typedef struct {
    double min_sqnr_db, its_slowdown;
    double max_slowdown, its_gain_db;
} Advice;

#endif
