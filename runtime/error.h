#ifndef QCC_RUNTIME_ERROR_H
#define QCC_RUNTIME_ERROR_H

#include "qcc/runtime.h"

/* Writes the message, unless `error` is NULL, and returns `status`. Control characters are
 * replaced, since messages quote names from models. */
QccStatus qcc_fail(QccError *error, QccStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
