/* What the elements of a view are. */
#ifndef QCC_RUNTIME_OPS_VIEW_H
#define QCC_RUNTIME_OPS_VIEW_H

#include "runtime/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

static inline bool qcc_view_is_real(const QccView *v) {
    return v->type == QCC_F32 || v->scale_count;
}

static inline int64_t qcc_view_size(const QccView *v) {
    return v->type == QCC_I64 ? 8 : v->type == QCC_F32 || v->type == QCC_I32 ? 4 : 1;
}

/* Whether bytes can go from one to the other as they are, channel c becoming c + shift. */
bool qcc_views_agree(const QccView *from, const QccView *to, int64_t shift);

#ifdef __cplusplus
}
#endif

#endif
