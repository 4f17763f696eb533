/* What a bundle runs on. The passes and the schedule are the same for all. */
#ifndef QCC_CODEGEN_TARGET_H
#define QCC_CODEGEN_TARGET_H

typedef enum { TARGET_CPU, TARGET_CUDA } Target;

/* As in --target and report.json; ends with NULL. */
extern const char *const target_names[];

#endif
