#include "compiler/frames.h"

#include "compiler/data/photo.h"
#include "ir/build.h"
#include "ir/journal.h"
#include "ir/ops/pixels.h"
#include "ir/ops/structure.h"

static bool is_float_image(const Node *input, const Preprocess *settings, QccFraming *f) {
    const Type *t = &input->out[0]->type;
    return t->elem == ELEM_F32 && photo_format(t, settings, f) && f->channel_axis >= 0 &&
           dim_is_constant(t->dim[f->channel_axis]);
}

static bool take_bytes(Node *input, const QccFraming *f) {
    Graph *g = input->graph;
    Value *x = input->out[0];
    Dim *shape = NEW_ARRAY(g->arena, Dim, f->rank);
    int64_t *back = NEW_ARRAY(g->arena, int64_t, f->rank);
    for (int axis = 0; axis < f->rank; axis++) {
        back[axis] = axis == f->channel_axis ? f->rank - 1 : axis - (axis > f->channel_axis);
        shape[back[axis]] = x->type.dim[axis];
    }
    InputAttrs *attrs = input->attrs;
    attrs->elem = ELEM_U8;
    attrs->shape = (Dims){f->rank, shape};
    if (!node_infer(input))
        return false;
    graph_build_after(g, input);
    NormalizePixelsAttrs levels = {{f->channels, f->mean}, {f->channels, f->std}};
    Value *real = BUILD(g, OP_NORMALIZE_PIXELS, &levels, x);
    Value *as_before = build_transpose(g, real, (Ints){f->rank, back});
    graph_build_before(g, NULL);
    if (g->failed)
        return false;
    value_replace_uses(x, as_before);
    node_set_input(real->def, 0, x);
    journal_hand_over(x, as_before);
    return true;
}

bool frames_take_bytes(Graph *g, const Preprocess *settings, const char *model, Diag *diag) {
    if (!settings || settings->input_type != INPUT_U8)
        return true;
    int taken = 0;
    for (int i = 0; i < g->inputs.count; i++) {
        Node *input = g->inputs.items[i];
        QccFraming *f = NEW(g->arena, QccFraming);
        if (!is_float_image(input, settings, f))
            continue;
        if (settings->mean.count > f->channels || settings->std.count > f->channels)
            return diag_file_error(
                diag, model, "input '%s' has one channel, so it takes one --mean and one --std",
                port_name(input));
        if (!take_bytes(input, f))
            return false;
        taken++;
    }
    if (!taken) {
        diag_file_error(diag, model, "--input-type u8 needs a float input with 1 or 3 channels");
        diag_note(diag, "qcc info lists the inputs, and --input-shape pins a free channel count");
    }
    return taken;
}

const QccFraming *frames_framing(Arena *arena, const Ports *inputs, const Preprocess *settings,
                                 bool saw_photos) {
    static const Preprocess defaults;
    settings = settings ? settings : &defaults;
    bool told = saw_photos || preprocess_is_for_images(settings);
    QccFraming *f = NEW(arena, QccFraming);
    /* An input with a channel axis is the likelier image. */
    for (int rank = 4; told && rank >= 2; rank--)
        for (int i = 0; i < inputs->count; i++)
            if (inputs->items[i].type.rank == rank && photo_input(inputs, i, settings, f))
                return f;
    return NULL;
}
