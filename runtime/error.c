#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

QccStatus qcc_fail(QccError *error, QccStatus status, const char *format, ...) {
    if (!error)
        return status;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    for (char *c = error->message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    return status;
}
