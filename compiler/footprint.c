#include "compiler/footprint.h"

#include "ir/limits.h"

enum { MAX_GROWTH = 4096 };

static double value_bytes(Arena *arena, const Value *v, const DimBindings *symbols) {
    double bytes = (double)elem_size(v->type.elem);
    for (int i = 0; i < v->type.rank; i++)
        bytes *= (double)dim_high(dim_substitute(arena, v->type.dim[i], symbols));
    return bytes;
}

static bool check_values(Arena *arena, const Graph *g, const DimBindings *symbols, Diag *diag) {
    double most = (double)limit_expanded_bytes(g->stored_bytes);
    for (int i = 0; i < g->inputs.count; i++)
        most += MAX_GROWTH * value_bytes(arena, g->inputs.items[i]->out[0], symbols);
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++) {
            double bytes = value_bytes(arena, n->out[i], symbols);
            if (bytes <= most)
                continue;
            node_error(n, diag,
                       "its result %s takes %.0f MB, but the limit for a model and samples of "
                       "this size is %.0f MB",
                       type_text(arena, &n->out[i]->type), bytes / (1 << 20), most / (1 << 20));
            diag_note(diag, "cut the model before it with --outputs; --precision f32 compiles "
                            "it without running it");
            return false;
        }
    return true;
}

bool footprint_check(const Graph *g, const DimBindings *one, const DimBindings *fed) {
    Arena *arena = arena_create();
    bool fits = check_values(arena, g, one, &(Diag){0}) || check_values(arena, g, fed, g->diag);
    arena_free(arena);
    return fits;
}
