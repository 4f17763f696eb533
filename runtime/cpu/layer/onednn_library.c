#include "runtime/cpu/layer/onednn_library.h"

#ifdef QCC_ONEDNN

#include "runtime/host.h"

#include <dlfcn.h>
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define COMMON_FUNCTIONS(X)                                                                        \
    X(version) X(set_max_cpu_isa) X(engine_create) X(engine_destroy) X(stream_create)              \
    X(stream_wait) X(stream_destroy) X(memory_create) X(memory_destroy) X(memory_desc_get_size)    \
    X(primitive_attr_create) X(primitive_attr_set_scratchpad_mode)                                 \
    X(primitive_attr_set_fpmath_mode) X(primitive_attr_destroy) X(primitive_desc_query)            \
    X(primitive_desc_query_md) X(primitive_desc_destroy) X(reorder_primitive_desc_create)          \
    X(primitive_create) X(primitive_execute) X(primitive_destroy)
#if DNNL_VERSION_MAJOR >= 3
#define OWN_FUNCTIONS(X)                                                                           \
    X(memory_desc_create_with_tag) X(memory_desc_destroy) X(matmul_primitive_desc_create)
#else
#define OWN_FUNCTIONS(X) X(memory_desc_init_by_tag) X(matmul_desc_init) X(primitive_desc_create)
#endif
/* clang-format on */

/* A loaded library belongs to the process, so this does too. It is written once. */
static struct {
#define POINTER(name) __typeof__(&dnnl_##name) name;
    COMMON_FUNCTIONS(POINTER)
    OWN_FUNCTIONS(POINTER)
    char problem[256];
} dnnl;

#define OK(call) ((call) == dnnl_success)

#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t Layout;

/* NULL on failure, which the library refuses in turn. */
static Layout layout_init(dnnl_memory_desc_t *desc, const dnnl_dims_t dims, dnnl_data_type_t type,
                          dnnl_format_tag_t tag) {
    *desc = NULL;
    return OK(dnnl.memory_desc_create_with_tag(desc, 2, dims, type, tag)) ? *desc : NULL;
}

static void layout_free(dnnl_memory_desc_t *desc) {
    if (*desc)
        dnnl.memory_desc_destroy(*desc);
}

static bool describe_matmul(dnnl_primitive_desc_t *desc, dnnl_engine_t engine, Layout x, Layout w,
                            Layout sums, dnnl_primitive_attr_t attr) {
    return OK(dnnl.matmul_primitive_desc_create(desc, engine, x, w, NULL, sums, attr));
}
#else
typedef const dnnl_memory_desc_t *Layout;

static Layout layout_init(dnnl_memory_desc_t *desc, const dnnl_dims_t dims, dnnl_data_type_t type,
                          dnnl_format_tag_t tag) {
    return OK(dnnl.memory_desc_init_by_tag(desc, 2, dims, type, tag)) ? desc : NULL;
}

static void layout_free(dnnl_memory_desc_t *desc) {
    (void)desc;
}

static bool describe_matmul(dnnl_primitive_desc_t *desc, dnnl_engine_t engine, Layout x, Layout w,
                            Layout sums, dnnl_primitive_attr_t attr) {
    dnnl_matmul_desc_t matmul;
    return OK(dnnl.matmul_desc_init(&matmul, x, w, NULL, sums)) &&
           OK(dnnl.primitive_desc_create(desc, &matmul, attr, engine, NULL));
}
#endif

static bool find_functions(void *library) {
    bool found = true;
#define FIND(name)                                                                                 \
    found &= (dnnl.name = (__typeof__(dnnl.name))dlsym(library, "dnnl_" #name)) != NULL;
    COMMON_FUNCTIONS(FIND)
    OWN_FUNCTIONS(FIND)
    return found;
}

/* The library takes one cap for the whole process, before its first use. */
static bool apply_cap(void) {
    static const dnnl_cpu_isa_t caps[] = {[QCC_ISA_PORTABLE] = dnnl_cpu_isa_sse41,
                                          [QCC_ISA_AVX2] = dnnl_cpu_isa_avx2,
                                          [QCC_ISA_AVX_VNNI] = dnnl_cpu_isa_avx2_vnni,
                                          [QCC_ISA_AVX512_VNNI] = dnnl_cpu_isa_avx512_core_vnni};
    QccIsa isa;
    if (!qcc_host_is_capped())
        return true;
    if (qcc_host_isa(NULL, &isa, NULL) != QCC_OK)
        return false;
    dnnl_status_t status = dnnl.set_max_cpu_isa(caps[isa]);
    return status == dnnl_success || status == dnnl_unimplemented;
}

static void open_library(void) {
    char name[32];
    snprintf(name, sizeof name, "libdnnl.so.%d", DNNL_VERSION_MAJOR);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    const char *problem = "";
    if (!library)
        problem = dlerror();
    else if (!find_functions(library) || dnnl.version()->major != DNNL_VERSION_MAJOR)
        problem = "the installed version is not the one that the runtime was built for";
    else if (!apply_cap())
        problem = "it is already in use in this process, so QCC_ISA cannot cap it";
    snprintf(dnnl.problem, sizeof dnnl.problem, "%s", problem ? problem : name);
}

const char *qcc_dnnl_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return *dnnl.problem ? dnnl.problem : NULL;
}

static const int64_t tile_rows[] = {QCC_DNNL_MOST_ROWS, 16, 1};
enum { TILES = sizeof tile_rows / sizeof tile_rows[0] };

typedef struct {
    dnnl_primitive_desc_t desc;
    dnnl_primitive_t primitive; /* NULL if a larger tile stands in */
} Operation;

typedef struct QccDnnlHandles {
    dnnl_engine_t engine;
    Operation tiles[TILES];
} Handles;

/* The runtime's tasks are the parallelism. The setting is this thread's, and is put back. */
static int swap_threads(int threads) {
    int old = omp_get_max_threads();
    omp_set_num_threads(threads);
    return old;
}

static void operation_free(Operation *op) {
    if (op->primitive)
        dnnl.primitive_destroy(op->primitive);
    if (op->desc)
        dnnl.primitive_desc_destroy(op->desc);
    *op = (Operation){0};
}

static Layout layout_of(const Operation *op, dnnl_query_t which) {
    return dnnl.primitive_desc_query_md(op->desc, which, 0);
}

static bool is_named(const Operation *op, const char *word) {
    const char *name = NULL;
    return OK(dnnl.primitive_desc_query(op->desc, dnnl_query_impl_info_str, 0, (void *)&name)) &&
           strstr(name, word);
}

static Layout weights_layout(const QccDnnlProduct *p, dnnl_memory_desc_t *desc,
                             dnnl_format_tag_t tag) {
    return layout_init(desc, (dnnl_dims_t){p->depth, p->columns}, p->int8 ? dnnl_s8 : dnnl_f32,
                       tag);
}

static bool create_tile(QccDnnlProduct *p, int tile, Layout weights, dnnl_primitive_attr_t attr) {
    Operation *op = &p->handles->tiles[tile];
    dnnl_memory_desc_t x_desc, sums_desc;
    Layout x = layout_init(&x_desc, (dnnl_dims_t){tile_rows[tile], p->depth},
                           p->int8 ? dnnl_u8 : dnnl_f32, dnnl_ab);
    Layout sums = layout_init(&sums_desc, (dnnl_dims_t){tile_rows[tile], p->columns},
                              p->int8 ? dnnl_s32 : dnnl_f32, dnnl_ab);
    /* A reference implementation is far slower than wasting rows of a larger tile. */
    bool made = describe_matmul(&op->desc, p->handles->engine, x, weights, sums, attr) &&
                (!tile || !is_named(op, "ref")) &&
                OK(dnnl.primitive_create(&op->primitive, op->desc));
    layout_free(&x_desc);
    layout_free(&sums_desc);
    if (!made) {
        operation_free(op);
        return false;
    }
    size_t scratch = dnnl.memory_desc_get_size(layout_of(op, dnnl_query_scratchpad_md));
    p->scratch_bytes = scratch > p->scratch_bytes ? scratch : p->scratch_bytes;
    return true;
}

/* The largest tile chooses the weights' layout for all. */
static bool create_tiles(QccDnnlProduct *p, dnnl_primitive_attr_t attr) {
    dnnl_memory_desc_t any;
    bool made = create_tile(p, 0, weights_layout(p, &any, dnnl_format_tag_any), attr);
    layout_free(&any);
    if (!made)
        return false;
    Layout weights = layout_of(&p->handles->tiles[0], dnnl_query_weights_md);
    p->packed_bytes = dnnl.memory_desc_get_size(weights);
    p->uses_amx = is_named(&p->handles->tiles[0], "amx");
    for (int tile = 1; tile < TILES; tile++)
        create_tile(p, tile, weights, attr);
    return true;
}

QccStatus qcc_dnnl_create(QccDnnlProduct *p) {
    p->handles = calloc(1, sizeof *p->handles);
    if (!p->handles)
        return QCC_NO_MEMORY;
    dnnl_primitive_attr_t attr = NULL;
    int threads = swap_threads(1);
    bool made = OK(dnnl.engine_create(&p->handles->engine, dnnl_cpu, 0)) &&
                OK(dnnl.primitive_attr_create(&attr)) &&
                OK(dnnl.primitive_attr_set_scratchpad_mode(attr, dnnl_scratchpad_mode_user)) &&
                OK(dnnl.primitive_attr_set_fpmath_mode(attr, dnnl_fpmath_mode_strict)) &&
                create_tiles(p, attr);
    swap_threads(threads);
    if (attr)
        dnnl.primitive_attr_destroy(attr);
    return made ? QCC_OK : QCC_UNSUPPORTED;
}

void qcc_dnnl_free(QccDnnlProduct *p) {
    if (!p->handles)
        return;
    for (int tile = 0; tile < TILES; tile++)
        operation_free(&p->handles->tiles[tile]);
    if (p->handles->engine)
        dnnl.engine_destroy(p->handles->engine);
    free(p->handles);
    p->handles = NULL;
}

typedef struct {
    int role;
    dnnl_query_t layout;
    const void *data;
} Argument;

static bool execute(dnnl_engine_t engine, const Operation *op, const Argument *given, int count) {
    dnnl_exec_arg_t args[4] = {0};
    dnnl_stream_t stream = NULL;
    bool done = OK(dnnl.stream_create(&stream, engine, dnnl_stream_default_flags));
    for (int i = 0; done && i < count; i++) {
        args[i].arg = given[i].role;
        done = OK(dnnl.memory_create(&args[i].memory, layout_of(op, given[i].layout), engine,
                                     (void *)given[i].data));
    }
    done = done && OK(dnnl.primitive_execute(op->primitive, stream, count, args)) &&
           OK(dnnl.stream_wait(stream));
    for (int i = 0; i < count && args[i].memory; i++)
        dnnl.memory_destroy(args[i].memory);
    if (stream)
        dnnl.stream_destroy(stream);
    return done;
}

bool qcc_dnnl_pack(const QccDnnlProduct *p, const void *weights, void *packed) {
    dnnl_engine_t engine = p->handles->engine;
    Layout to = layout_of(&p->handles->tiles[0], dnnl_query_weights_md);
    Argument args[] = {{DNNL_ARG_FROM, dnnl_query_src_md, weights},
                       {DNNL_ARG_TO, dnnl_query_dst_md, packed}};
    dnnl_memory_desc_t from;
    Operation reorder = {0};
    int threads = swap_threads(1);
    bool done = OK(dnnl.reorder_primitive_desc_create(
                    &reorder.desc, weights_layout(p, &from, dnnl_ba), engine, to, engine, NULL)) &&
                OK(dnnl.primitive_create(&reorder.primitive, reorder.desc)) &&
                execute(engine, &reorder, args, 2);
    swap_threads(threads);
    operation_free(&reorder);
    layout_free(&from);
    return done;
}

static int find_tile(const QccDnnlProduct *p, int64_t rows) {
    int tile = TILES - 1;
    while (tile > 0 && (tile_rows[tile] < rows || !p->handles->tiles[tile].primitive))
        tile--;
    return tile;
}

int64_t qcc_dnnl_tile_rows(const QccDnnlProduct *p, int64_t rows) {
    return tile_rows[find_tile(p, rows)];
}

bool qcc_dnnl_multiply(const QccDnnlProduct *p, int64_t rows, const void *x, const void *packed,
                       void *sums, void *scratch) {
    Argument args[] = {{DNNL_ARG_SRC, dnnl_query_src_md, x},
                       {DNNL_ARG_WEIGHTS, dnnl_query_weights_md, packed},
                       {DNNL_ARG_DST, dnnl_query_dst_md, sums},
                       {DNNL_ARG_SCRATCHPAD, dnnl_query_scratchpad_md, scratch}};
    int threads = swap_threads(1);
    bool done = execute(p->handles->engine, &p->handles->tiles[find_tile(p, rows)], args, 4);
    swap_threads(threads);
    return done;
}

#endif
