/* What every library of `qcc compile --shared` exports, besides the functions of runtime.h and
 * frame.h, and of cuda.h for a CUDA model. Each library has its own copy of the runtime, so give a
 * handle only to the library that made it. */
#ifndef QCC_LIBRARY_H
#define QCC_LIBRARY_H

#include "qcc/frame.h"
#include "qcc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever a struct that the caller fills, or an exported function, changes. */
#define QCC_LIBRARY_VERSION 1

/* The QCC_LIBRARY_VERSION that the library was built with. */
int qcc_library_version(void);
/* The bundle's name. */
const char *qcc_library_name(void);
const QccProgram *qcc_library_program(void);
/* NULL if the model was compiled without photos or image options. */
const QccFraming *qcc_library_framing(void);
/* Loads the weights, which are inside the library. */
QccStatus qcc_library_load(QccModel **model, QccError *error);

#ifdef __cplusplus
}
#endif

#endif
