/* NAME.c: the schedule as static data. */
#include "codegen/c_text.h"
#include "codegen/emit.h"
#include "ir/map.h"

#include <inttypes.h>
#include <string.h>

static const char *dim_source(const Emitter *e, QccDim dim) {
    return dim >= 0 ? c_int(e->arena, dim)
                    : arena_printf(e->arena, "QCC_EXPR(%" PRId64 ")", QCC_EXPR(dim));
}

/* For names that only messages and profiles show. */
static const char *short_string(const Emitter *e, const char *text) {
    enum { LONGEST = 1000 };
    return c_string(e->arena, arena_printf(e->arena, "%.*s", LONGEST, text));
}

static const char *kernel_symbol(const Emitter *e, const QccStep *step) {
    return arena_printf(e->arena, "qcc_%skernel_%s", e->target == TARGET_CUDA ? "cuda_" : "",
                        step->kernel->name);
}

static void emit_kernels(const Emitter *e, FILE *out) {
    const QccProgram *p = &e->schedule->program;
    Map seen = {0};
    for (int i = 0; i < p->step_count; i++) {
        const char *name = kernel_symbol(e, &p->steps[i]);
        if (!map_get(&seen, name))
            fprintf(out, "%sextern const struct QccKernel %s;\n", i ? "" : "\n", name);
        map_put(e->arena, &seen, name, &seen);
    }
    if (e->target == TARGET_CUDA)
        fputs("extern const struct QccBackend qcc_cuda_backend;\n", out);
}

static void emit_expr(const Emitter *e, int index, FILE *out) {
    static const char *const kinds[] = {"SYMBOL", "COUNT", "NUMBER", "ADD",
                                        "MUL",    "DIV",   "MIN",    "MAX"};
    const QccExpr *row = &e->schedule->program.exprs[index];
    fprintf(out, "    [%d] = {QCC_EXPR_%s, %s, %s, %s},\n", index, kinds[row->kind],
            row->kind == QCC_EXPR_NUMBER ? c_int(e->arena, row->a) : dim_source(e, row->a),
            dim_source(e, row->b), row->name ? c_string(e->arena, row->name) : "NULL");
}

static void emit_scales(const Emitter *e, int index, FILE *out) {
    const QccScales *scales = &e->schedule->program.scales[index];
    fprintf(out, "    [%d] = {.count = %d, .offset = %" PRIu64 "},\n", index, scales->count,
            scales->offset);
}

static void emit_tensor(const Emitter *e, int index, FILE *out) {
    static const char *const kinds[] = {"RESULT", "INPUT", "CONSTANT"};
    const QccProgram *p = &e->schedule->program;
    const QccTensorDesc *t = &p->tensors[index];
    const char *name = e->schedule->values.items[index]->name;
    if (name)
        fprintf(out, "    /* %s */\n", c_comment(e->arena, name));
    fprintf(out, "    [%d] = {QCC_TENSOR_%s, QCC_%s, .rank = %d", index, kinds[t->kind],
            c_upper_words(e->arena, elem_names[t->type]), t->rank);
    for (int i = 0; i < t->rank; i++)
        fprintf(out, "%s%s%s", i ? ", " : ", .shape = {", dim_source(e, t->shape[i]),
                i + 1 == t->rank ? "}" : "");
    if (t->scales)
        fprintf(out, ", .scales = &scales[%d]", (int)(t->scales - p->scales));
    if (t->kind == QCC_TENSOR_CONSTANT)
        fprintf(out, ", .offset = %" PRIu64, t->offset);
    fprintf(out, ", .last_use = %d},\n", t->last_use);
}

static void emit_port(const Emitter *e, const QccPortDesc *port, FILE *out) {
    fprintf(out, "    {.name = %s, .tensor = %d},\n", c_string(e->arena, port->name), port->tensor);
}

static void emit_input(const Emitter *e, int index, FILE *out) {
    emit_port(e, &e->schedule->program.inputs[index], out);
}

static void emit_output(const Emitter *e, int index, FILE *out) {
    emit_port(e, &e->schedule->program.outputs[index], out);
}

static void emit_types(const Emitter *e, Value *const *values, int count, FILE *out) {
    for (int i = 0; i < count; i++)
        if (values[i])
            fprintf(out, "%s%s", i ? ", " : " ",
                    c_comment(e->arena, type_text(e->arena, &values[i]->type)));
}

static void emit_slots(const char *macro, const int *tensors, int count, FILE *out) {
    for (int i = 0; i < count; i++) {
        fprintf(out, "%s", i ? ", " : macro);
        if (tensors[i] == QCC_OMITTED)
            fputs("QCC_OMITTED", out);
        else
            fprintf(out, "%d", tensors[i]);
    }
    fputs(count ? ")" : "", out);
}

static void emit_param(const Emitter *e, const QccParam *param, FILE *out) {
    const char *name = c_string(e->arena, param->name);
    if (param->choice) {
        fprintf(out, "QCC_CHOICE(%s, %s)", name, c_string(e->arena, param->choice));
        return;
    }
    fprintf(out, "QCC_%s(%s", param->floats ? "FLOATS" : param->dims ? "DIMS" : "INTS", name);
    for (int i = 0; i < param->count; i++)
        fprintf(out, ", %s",
                param->floats ? c_float(e->arena, param->floats[i])
                : param->dims ? dim_source(e, param->dims[i])
                              : c_int(e->arena, param->ints[i]));
    fputc(')', out);
}

static void emit_check(const Emitter *e, const QccCheck *check, FILE *out) {
    static const char *const kinds[] = {"EQUAL", "AT_LEAST", "EQUAL_OR_ONE"};
    fprintf(out, "{QCC_CHECK_%s, %s, %s, %s}", kinds[check->kind], dim_source(e, check->a),
            dim_source(e, check->b), short_string(e, check->what));
}

static void emit_step(const Emitter *e, int index, FILE *out) {
    static const char next_item[] = ",\n                ";
    const QccStep *step = &e->schedule->program.steps[index];
    const Node *n = e->schedule->nodes.items[index];
    fprintf(out, "%s    /* %d: %s", index ? "\n" : "", index, step->kernel->name);
    emit_types(e, n->in, n->in_count, out);
    fputs(" ->", out);
    emit_types(e, n->out, n->out_count, out);
    fprintf(out, " */\n    {&%s, %s", kernel_symbol(e, step), short_string(e, step->name));
    emit_slots(",\n     QCC_IN(", step->in, step->in_count, out);
    emit_slots(", QCC_OUT(", step->out, step->out_count, out);
    if (step->count)
        fprintf(out, ", .count = %s", dim_source(e, step->count));
    for (int i = 0; i < step->param_count; i++) {
        fputs(i ? next_item : ",\n     QCC_PARAMS(", out);
        emit_param(e, &step->params[i], out);
    }
    fputs(step->param_count ? ")" : "", out);
    for (int i = 0; i < step->check_count; i++) {
        fputs(i ? next_item : ",\n     QCC_CHECKS(", out);
        emit_check(e, &step->checks[i], out);
    }
    fputs(step->check_count ? ")},\n" : "},\n", out);
}

typedef struct {
    const char *type, *name, *count_name, *comment;
    size_t count_offset;
    void (*emit_row)(const Emitter *e, int index, FILE *out);
} Table;

#define TABLE(type, name, count, emit_row, comment)                                                \
    { #type, #name, #count, comment, offsetof(QccProgram, count), emit_row }

static const Table tables[] = {
    TABLE(QccExpr, exprs, expr_count, emit_expr, "The sizes that vary."),
    TABLE(QccScales, scales, scales_count, emit_scales, "Scales and zero points, in the weights."),
    TABLE(QccTensorDesc, tensors, tensor_count, emit_tensor, "Types, shapes and lifetimes."),
    TABLE(QccPortDesc, inputs, input_count, emit_input, "What a run takes."),
    TABLE(QccPortDesc, outputs, output_count, emit_output, "What a run gives."),
    TABLE(QccStep, steps, step_count, emit_step, "The kernel calls, in order."),
};

static int row_count(const Emitter *e, const Table *table) {
    int count;
    memcpy(&count, (const char *)&e->schedule->program + table->count_offset, sizeof count);
    return count;
}

void emit_tables(const Emitter *e, FILE *out) {
    emit_kernels(e, out);
    for (const Table *table = tables; table < tables + COUNT(tables); table++) {
        /* C has no empty arrays. */
        if (!row_count(e, table))
            continue;
        fprintf(out, "\n/* %s */\nstatic const %s %s[] = {\n", table->comment, table->type,
                table->name);
        for (int i = 0; i < row_count(e, table); i++)
            table->emit_row(e, i, out);
        fputs("};\n", out);
    }
}

void emit_source(const Emitter *e, FILE *out) {
    fprintf(out,
            "/* %s.c" EMIT_MARK " */\n"
            "#include \"%s.h\"\n\n"
            "#include <math.h>\n"
            "#include <qcc/program.h>\n\n"
            "#if QCC_PROGRAM_VERSION < %d\n"
            "#error \"this bundle needs a later qcc runtime\"\n"
            "#endif\n"
            "%s\n"
            "const QccProgram %s_program = {\n"
            "    .version = QCC_PROGRAM_VERSION,\n",
            e->name, e->name, QCC_PROGRAM_VERSION, e->tables, e->name);
    for (const Table *table = tables; table < tables + COUNT(tables); table++)
        if (row_count(e, table))
            fprintf(out, "    .%s = %s,\n    .%s = %d,\n", table->name, table->name,
                    table->count_name, row_count(e, table));
    fprintf(out,
            "    .weights_size = %" PRIu64 ",\n"
            "    .weights_checksum = UINT64_C(0x%016" PRIx64 "),\n"
            "%s};\n",
            e->schedule->program.weights_size, e->checksum,
            e->target == TARGET_CUDA ? "    .backend = &qcc_cuda_backend,\n" : "");
    if (e->framing)
        emit_framing(e, out);
    if (e->embeds_weights)
        emit_embedded_weights(e, out);
}
