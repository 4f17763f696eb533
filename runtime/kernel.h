/* What a kernel is. kernels.def lists them; each runs the IR operator of the same name, with that
 * operator's attributes as parameters, and may trust the shapes that the compiler inferred.
 *
 * Life of a step: `pack` once for the model, `plan` for each instance whenever shapes change, and
 * `run` for each task of each phase, on any thread. Results must not depend on the instruction
 * set, the thread count or how the work is split. */
#ifndef QCC_RUNTIME_KERNEL_H
#define QCC_RUNTIME_KERNEL_H

#include "qcc/inline.h"
#include "qcc/runtime.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    QCC_ISA_PORTABLE,
    QCC_ISA_AVX2,
    QCC_ISA_AVX_VNNI,
    QCC_ISA_AVX512_VNNI,
    QCC_ISA_NEON,
    QCC_ISA_NEON_DOT
} QccIsa;

/* QCC_PROVIDER: who computes the sums of convolutions and linear layers. */
typedef enum {
    QCC_PROVIDER_BEST,
    QCC_PROVIDER_OWN,
    QCC_PROVIDER_ONEDNN,
    QCC_PROVIDER_CUBLAS
} QccProvider;

/* Quantized tensors, constants, scratch and model memory start on this boundary, and this many
 * bytes past their end may be read. The model's own inputs and outputs promise neither. */
enum { QCC_ALIGNMENT = 64 };

typedef struct {
    bool present; /* false for an omitted operand, and for a result that nothing reads */
    bool constant;
    QccType type;
    int rank;
    int64_t shape[QCC_MAX_RANK];
    /* 0 if not quantized, 1 for the whole tensor, else one for each index of the last axis (u8)
     * or the first (i8). */
    int scale_count;
    const float *scale, *inverse_scale;
    const uint8_t *zero_point;
    /* Dense and row-major. Valid in `run`, for results that nothing reads too; in `pack` and `plan`
     * only for constants. These move after `pack`, which must keep no pointer to their data; the
     * scales stay where they are. */
    void *data;
} QccView;

enum { QCC_MAX_PHASES = 3 };

typedef struct {
    QccIsa isa;
    QccProvider provider;
    int threads;             /* 0 in `pack` */
    int in_count, out_count; /* in_count covers omitted operands */
    /* In `pack`, extents that vary have typical values. */
    QccView *in, *out;

    void *packed; /* the kernel's own, from `pack`; shared by all instances */
    /* Set in `pack`: a bit for each constant operand whose data it will not read again. */
    unsigned consumed;
    void *plan; /* plan_size bytes, zeroed when the instance is made and kept between plans */

    /* Set in `plan`, which finds them zeroed. A phase starts when the one before it is done.
     * Neighbouring tasks tend to go to one thread, the same in each step. */
    int64_t tasks[QCC_MAX_PHASES];
    size_t scratch_bytes;  /* for each thread */
    size_t shared_bytes;   /* for all, from the first phase to the last */
    const char *algorithm; /* for the profile; optional, as is macs */
    int64_t macs;

    void *shared; /* valid in `run` */
    /* An operator with a count is planned for its bound. Its last phase fills the results densely,
     * as if shaped for the true count, and leaves that here. */
    int64_t count;

    struct QccCallOwner *owner; /* the runtime's side of the step */
} QccCall;

/* Memory that is worth fetching before it is needed. It is never read through this. */
typedef struct {
    uintptr_t address;
    int64_t bytes;
} QccAhead;

typedef struct {
    int phase;
    int64_t index;
    void *scratch;  /* holds nothing from earlier tasks */
    QccAhead ahead; /* what this thread's next task is likely to start on, in any step */
} QccTask;

typedef struct QccKernel {
    const char *name;
    size_t plan_size;
    QccStatus (*pack)(QccCall *call); /* optional */
    /* Only reads `packed`, and must not allocate: it also runs in mid-run, after a count. Not
     * called if every result is empty. */
    QccStatus (*plan)(QccCall *call);
    void (*run)(QccCall *call, QccTask task);
    /* Optional: the weights that a task of the first phase starts on. */
    QccAhead (*starts_on)(const QccCall *call, int64_t index);
    void (*launch)(QccCall *call); /* in place of `run`, on a device: see cuda/kernel.h */
    /* Optional: frees what `packed` holds beyond qcc_call_alloc's memory. */
    void (*free_packed)(void *packed);
    /* A bit for each operand whose memory result 0 may take over, if they are of one type and size
     * and this is its last use. */
    unsigned in_place;
    /* Result 0 is the bytes of operand 0, so the step is skipped where they can share memory. */
    bool is_view;
} QccKernel;

/* Parameters, by attribute name, in `pack` and `plan`. An absent one is 0, empty or the first
 * choice. Bools are integers, and dimensions arrive as their current values. */
int64_t qcc_param_int(const QccCall *call, const char *name);
float qcc_param_float(const QccCall *call, const char *name);
/* Each copies at most `capacity` entries, leaves the rest of `out` alone, and returns how many
 * the parameter has. */
int qcc_param_ints(const QccCall *call, const char *name, int64_t *out, int capacity);
int qcc_param_floats(const QccCall *call, const char *name, float *out, int capacity);
/* The index of an enum's spelling in `choices`, which ends with NULL; -1 if it is not there. */
int qcc_param_choice(const QccCall *call, const char *name, const char *const *choices);

/* In `pack`: zeroed memory that lives as long as the model, in huge pages where possible. NULL
 * without memory: return QCC_NO_MEMORY. */
void *qcc_call_alloc(QccCall *call, size_t bytes);
/* Explains a failure, to which the runtime adds the step's name, and returns `status`. From `run`,
 * on any thread, it makes the run fail once the phase is done. */
QccStatus qcc_call_fail(QccCall *call, QccStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

QCC_COMMON int64_t qcc_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

QCC_COMMON int64_t qcc_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

QCC_COMMON int64_t qcc_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

QCC_COMMON int64_t qcc_round_up(int64_t a, int64_t multiple) {
    return qcc_ceil_div(a, multiple) * multiple;
}

/* In `plan`: adds an aligned part to each thread's scratch, and returns where it starts. */
static inline size_t qcc_scratch_take(QccCall *call, int64_t bytes) {
    size_t start = call->scratch_bytes;
    call->scratch_bytes += (size_t)qcc_round_up(bytes, QCC_ALIGNMENT);
    return start;
}

static inline int64_t qcc_view_product(const QccView *v, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product *= v->shape[i];
    return product;
}

static inline int64_t qcc_view_elements(const QccView *v) {
    return qcc_view_product(v, 0, v->rank);
}

typedef struct {
    int64_t begin, end;
} QccSpan;

/* Part `index` of `items` cut into `parts` that differ by at most one. */
static inline QccSpan qcc_span(int64_t items, int64_t parts, int64_t index) {
    return (QccSpan){items * index / parts, items * (index + 1) / parts};
}

/* How many tasks to make of `items`, each worth about `cost` simple operations on one element. */
static inline int64_t qcc_task_count(const QccCall *call, int64_t items, int64_t cost) {
    enum { LEAST_COST = 16384, USUAL_COST = 16 * LEAST_COST, PER_THREAD = 2 };
    int64_t worthwhile = qcc_min(items, items * cost / LEAST_COST);
    if (worthwhile <= 1)
        return items > 0;
    int64_t each =
        qcc_max(items * cost / USUAL_COST / call->threads, call->threads > 1 ? PER_THREAD : 1);
    return qcc_min(worthwhile, call->threads * each);
}

#ifdef __cplusplus
}
#endif

#endif
