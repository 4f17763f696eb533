#include "runtime/layout.h"

#include "runtime/call.h"

#include <string.h>

/* Kernels load whole vectors and discard the lanes past their data, which another thread of the run
 * may be writing. That is harmless, but ThreadSanitizer would report it, so there buffers lie apart
 * and rows that end within a vector are not overwritten. */
#ifdef __SANITIZE_THREAD__
enum { GAP = QCC_ALIGNMENT, WHOLE_LANES = 16 };
#else
enum { GAP = 0, WHOLE_LANES = 1 };
#endif

typedef struct {
    QccLayout *layout;
    const QccProgram *program;
    const QccExtent *extents;
} Planner;

void qcc_layout_init(QccLayout *layout, QccPool *pool, const QccProgram *program) {
    layout->buffer_of = QCC_POOL_ARRAY(pool, int, program->tensor_count);
    layout->buffers = QCC_POOL_ARRAY(pool, QccBuffer, program->tensor_count);
    layout->live = QCC_POOL_ARRAY(pool, int, program->tensor_count);
}

static size_t bound_bytes(const Planner *p, int tensor) {
    const QccTensorDesc *t = &p->program->tensors[tensor];
    int64_t shape[QCC_MAX_RANK];
    return (size_t)qcc_shape_bound(p->extents, t, shape) * qcc_type_size(t->type);
}

static QccBuffer *buffer_of(const Planner *p, int tensor) {
    return &p->layout->buffers[p->layout->buffer_of[tensor]];
}

static int add_buffer(Planner *p, QccHome home, int index, int step) {
    p->layout->buffers[p->layout->buffer_count] = (QccBuffer){home, index, step, step};
    return p->layout->buffer_count++;
}

static void put(Planner *p, int tensor, int buffer) {
    p->layout->buffer_of[tensor] = buffer;
    QccBuffer *b = buffer_of(p, tensor);
    size_t size = bound_bytes(p, tensor);
    b->size = size > b->size ? size : b->size;
    b->last = (int)qcc_max(b->last, p->program->tensors[tensor].last_use);
}

static bool same_storage(const QccTensorDesc *a, const QccTensorDesc *b) {
    return a->type == b->type && !a->scales == !b->scales;
}

bool qcc_step_is_view(const QccProgram *program, const QccStep *step) {
    return step->kernel->is_view &&
           same_storage(&program->tensors[step->in[0]], &program->tensors[step->out[0]]);
}

/* Equal bounds do not make equal sizes, so after a count the shapes must be the same. */
static bool same_size(const Planner *p, int left, int right) {
    const QccTensorDesc *a = &p->program->tensors[left], *b = &p->program->tensors[right];
    if (!same_storage(a, b))
        return false;
    if (qcc_any_late(p->extents, a->shape, a->rank) || qcc_any_late(p->extents, b->shape, b->rank))
        return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(QccDim));
    return bound_bytes(p, left) == bound_bytes(p, right);
}

/* Floats are read exactly. */
static bool has_whole_rows(const Planner *p, const QccTensorDesc *t) {
    return !t->scales || !t->rank ||
           qcc_extent(p->extents, t->shape[t->rank - 1]).value % WHOLE_LANES == 0;
}

/* Every operand in the buffer has to allow it: a layer's residual may also be its input. */
static bool can_overwrite(const Planner *p, int index, const QccBuffer *b) {
    const QccStep *step = &p->program->steps[index];
    if (!has_whole_rows(p, &p->program->tensors[step->out[0]]))
        return false;
    for (int i = 0; i < step->in_count; i++)
        if (step->in[i] != QCC_OMITTED && buffer_of(p, step->in[i]) == b &&
            !(qcc_has_operand(step->kernel->in_place, i) &&
              same_size(p, step->in[i], step->out[0])))
            return false;
    return b->home == QCC_IN_ARENA && b->last == index;
}

static int buffer_for_first_result(Planner *p, int index) {
    const QccStep *step = &p->program->steps[index];
    if (qcc_step_is_view(p->program, step))
        return p->layout->buffer_of[step->in[0]];
    for (int i = 0; i < step->in_count; i++)
        if (qcc_has_operand(step->kernel->in_place, i) && step->in[i] != QCC_OMITTED &&
            can_overwrite(p, index, buffer_of(p, step->in[i])))
            return p->layout->buffer_of[step->in[i]];
    return add_buffer(p, QCC_IN_ARENA, 0, index);
}

/* Buffers come out in the order of their first steps. */
static void group_tensors(Planner *p) {
    const QccProgram *program = p->program;
    p->layout->buffer_count = 0;
    for (int i = 0; i < program->input_count; i++)
        put(p, program->inputs[i].tensor, add_buffer(p, QCC_IN_INPUT, i, 0));
    for (int i = 0; i < program->tensor_count; i++)
        if (program->tensors[i].kind == QCC_TENSOR_CONSTANT)
            put(p, i, add_buffer(p, QCC_IN_MODEL, i, 0));
    for (int s = 0; s < program->step_count; s++)
        for (int i = 0; i < program->steps[s].out_count; i++)
            put(p, program->steps[s].out[i],
                i ? add_buffer(p, QCC_IN_ARENA, 0, s) : buffer_for_first_result(p, s));
    /* An output that cannot have its buffer to itself is copied out after the run. */
    for (int i = 0; i < program->output_count; i++) {
        int tensor = program->outputs[i].tensor;
        QccBuffer *b = buffer_of(p, tensor);
        if (b->home == QCC_IN_ARENA && b->size == bound_bytes(p, tensor)) {
            b->home = QCC_IN_OUTPUT;
            b->index = i;
        }
    }
}

enum { RECENT = 4, MOST_LIVE = 256 };

/* One sweep over the steps. */
typedef struct {
    QccBuffer *buffers;
    int *live, live_count;
    size_t recent[RECENT]; /* offsets of the buffers that died last, the latest first */
    size_t top;
    size_t floor; /* all below it counts as taken, up to the step floor_last */
    int floor_last;
} Sweep;

static size_t end_of(const QccBuffer *b) {
    return b->offset + qcc_align(b->size) + GAP;
}

static void retire(Sweep *s, int step) {
    int kept = 0;
    for (int i = 0; i < s->live_count; i++) {
        const QccBuffer *b = &s->buffers[s->live[i]];
        if (b->last >= step) {
            s->live[kept++] = s->live[i];
            continue;
        }
        memmove(s->recent + 1, s->recent, (RECENT - 1) * sizeof(size_t));
        s->recent[0] = b->offset;
    }
    s->live_count = kept;
    s->floor = s->floor_last >= step ? s->floor : 0;
}

/* Each placement walks the live buffers, so a very wide graph gives up the gaps among the lowest.
 */
static void raise_floor(Sweep *s) {
    const QccBuffer *lowest = &s->buffers[s->live[0]];
    s->floor = end_of(lowest) > s->floor ? end_of(lowest) : s->floor;
    s->floor_last = (int)qcc_max(s->floor_last, lowest->last);
    memmove(s->live, s->live + 1, (size_t)--s->live_count * sizeof *s->live);
}

/* The first offset from `from` on that has room. */
static size_t first_fit(const Sweep *s, size_t from, size_t size) {
    from = s->floor > from ? s->floor : from;
    for (int i = 0; i < s->live_count; i++) {
        const QccBuffer *b = &s->buffers[s->live[i]];
        if (from + size <= b->offset)
            break;
        from = end_of(b) > from ? end_of(b) : from;
    }
    return from;
}

/* Memory that was just read is still in the cache, and in that of the same thread. */
static size_t warm_fit(const Sweep *s, size_t size) {
    for (int i = 0; i < RECENT; i++)
        if (s->recent[i] + size <= s->top && first_fit(s, s->recent[i], size) == s->recent[i])
            return s->recent[i];
    return first_fit(s, 0, size);
}

static size_t place_buffers(QccLayout *layout, bool warm) {
    Sweep s = {.buffers = layout->buffers, .live = layout->live};
    for (int index = 0; index < layout->buffer_count; index++) {
        QccBuffer *b = &layout->buffers[index];
        if (b->home != QCC_IN_ARENA || !b->size)
            continue;
        retire(&s, b->first);
        b->offset = warm ? warm_fit(&s, b->size + GAP) : first_fit(&s, 0, b->size + GAP);
        s.top = end_of(b) > s.top ? end_of(b) : s.top;
        int at = s.live_count++;
        for (; at > 0 && s.buffers[s.live[at - 1]].offset > b->offset; at--)
            s.live[at] = s.live[at - 1];
        s.live[at] = index;
        if (s.live_count > MOST_LIVE)
            raise_floor(&s);
    }
    return s.top;
}

void qcc_layout_plan(QccLayout *layout, const QccProgram *program, const QccExtent *extents) {
    group_tensors(&(Planner){layout, program, extents});
    size_t compact = place_buffers(layout, false);
    layout->arena_size = place_buffers(layout, true);
    /* Following the cache can scatter long-lived buffers, which costs more than it gains. */
    if (layout->arena_size > compact + compact / 8)
        layout->arena_size = place_buffers(layout, false);
}
