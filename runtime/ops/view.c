#include "runtime/ops/view.h"

bool qcc_views_agree(const QccView *from, const QccView *to, int64_t shift) {
    if (from->type != to->type || !from->scale_count || !to->scale_count)
        return from->type == to->type;
    bool single = from->scale_count == 1 && to->scale_count == 1;
    for (int64_t c = 0; c < (single ? 1 : from->shape[from->rank - 1]); c++) {
        int64_t i = c % from->scale_count, j = (c + shift) % to->scale_count;
        if (from->scale[i] != to->scale[j] || from->zero_point[i] != to->zero_point[j])
            return false;
    }
    return true;
}
