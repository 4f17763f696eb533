/* Decides where each tensor lives: which share memory, and at what offsets in the arena. */
#ifndef QCC_RUNTIME_LAYOUT_H
#define QCC_RUNTIME_LAYOUT_H

#include "runtime/extent.h"
#include "runtime/memory.h"

typedef enum { QCC_IN_ARENA, QCC_IN_INPUT, QCC_IN_OUTPUT, QCC_IN_MODEL } QccHome;

/* Memory for one tensor, and for the views and in-place results that follow it. */
typedef struct {
    QccHome home;
    int index;       /* of the input, the output or the constant tensor */
    int first, last; /* the steps that it lives through */
    size_t size, offset;
} QccBuffer;

typedef struct {
    int *buffer_of; /* for each tensor */
    QccBuffer *buffers;
    int buffer_count;
    int *live; /* working space: the buffers in use at one step, by offset */
    size_t arena_size;
} QccLayout;

/* The pool tells of a failure. */
void qcc_layout_init(QccLayout *layout, QccPool *pool, const QccProgram *program);
/* Makes room for whatever the counts turn out to be. Each tensor's bound must be possible. */
void qcc_layout_plan(QccLayout *layout, const QccProgram *program, const QccExtent *extents);
/* Whether the step has nothing to do, because its result is its operand's memory. */
bool qcc_step_is_view(const QccProgram *program, const QccStep *step);

#endif
