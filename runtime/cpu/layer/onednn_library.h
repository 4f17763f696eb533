/* oneDNN's matrix product, behind one interface for its versions 2.6 and 3.x. The library is opened
 * on first use, so a bundle that does not want it neither links nor loads it. */
#ifndef QCC_RUNTIME_CPU_LAYER_ONEDNN_LIBRARY_H
#define QCC_RUNTIME_CPU_LAYER_ONEDNN_LIBRARY_H

#include "runtime/kernel.h"

enum { QCC_DNNL_MOST_ROWS = 64 };

/* sums[rows][columns] = x[rows][depth] times weights[columns][depth]: all f32, or s32 from u8 and
 * i8. It runs on the calling thread, and any number of threads may share it. */
typedef struct {
    bool int8;
    int64_t depth, columns;
    size_t packed_bytes, scratch_bytes;
    bool uses_amx;
    struct QccDnnlHandles *handles;
} QccDnnlProduct;

/* NULL if the library is ready, else why it is not. The others need it ready. */
const char *qcc_dnnl_open(void);

/* Completes a product whose first three fields are set; QCC_UNSUPPORTED if the library refuses.
 * Free it even if this fails. */
QccStatus qcc_dnnl_create(QccDnnlProduct *p);
void qcc_dnnl_free(QccDnnlProduct *p);
bool qcc_dnnl_pack(const QccDnnlProduct *p, const void *weights, void *packed);
/* Products exist for a few numbers of rows: the least that is at least `rows`. */
int64_t qcc_dnnl_tile_rows(const QccDnnlProduct *p, int64_t rows);
/* Reads and writes qcc_dnnl_tile_rows(rows) rows. */
bool qcc_dnnl_multiply(const QccDnnlProduct *p, int64_t rows, const void *x, const void *packed,
                       void *sums, void *scratch);

#endif
