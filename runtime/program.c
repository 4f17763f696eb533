/* What an application can ask of a program without loading it. */
#include "qcc/program.h"

#include <stdbool.h>

static bool is_readable(const QccProgram *program) {
    return program && program->version == QCC_PROGRAM_VERSION;
}

int qcc_input_count(const QccProgram *program) {
    return is_readable(program) ? program->input_count : 0;
}

int qcc_output_count(const QccProgram *program) {
    return is_readable(program) ? program->output_count : 0;
}

static QccPort describe(const QccProgram *program, const QccPortDesc *desc) {
    const QccTensorDesc *t = &program->tensors[desc->tensor];
    QccPort port = {desc->name, t->type, t->rank};
    for (int i = 0; i < t->rank; i++)
        port.shape[i] = t->shape[i] < 0 ? -1 : t->shape[i];
    return port;
}

QccPort qcc_input(const QccProgram *program, int index) {
    bool exists = index >= 0 && index < qcc_input_count(program);
    return exists ? describe(program, &program->inputs[index]) : (QccPort){0};
}

QccPort qcc_output(const QccProgram *program, int index) {
    bool exists = index >= 0 && index < qcc_output_count(program);
    return exists ? describe(program, &program->outputs[index]) : (QccPort){0};
}

size_t qcc_type_size(QccType type) {
    static const size_t sizes[] = {
        [QCC_F32] = 4, [QCC_I32] = 4, [QCC_I64] = 8, [QCC_BOOL] = 1, [QCC_U8] = 1, [QCC_I8] = 1};
    return (size_t)type < sizeof sizes / sizeof sizes[0] ? sizes[type] : 0;
}
