/* Runs a bundle on one thread and on three. Standard input holds each input's shape and then its
 * bytes; standard output gets the instruction set's name and each output's bytes. */
#include <qcc/runtime.h>
#include <stdio.h>
#include <stdlib.h>

extern const QccProgram model_program;

enum { MOST_PORTS = 32 };
static QccTensor inputs[MOST_PORTS], outputs[MOST_PORTS];
static QccError error = {"the input is cut short"};

static void check(int failed) {
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static size_t bytes_of(const QccTensor *t, QccPort port) {
    size_t bytes = qcc_type_size(port.type);
    for (int i = 0; i < t->rank; i++)
        bytes *= (size_t)t->shape[i];
    return bytes;
}

static void read_input(QccTensor *t, QccPort port) {
    t->rank = port.rank;
    check(fread(t->shape, sizeof *t->shape, (size_t)t->rank, stdin) != (size_t)t->rank);
    t->data = malloc(bytes_of(t, port));
    check(fread(t->data, bytes_of(t, port), 1, stdin) != 1);
}

static void run(QccModel *model, int threads) {
    QccInstance *instance;
    check(qcc_instance_create(model, threads, &instance, &error) ||
          qcc_prepare(instance, inputs, outputs, &error));
    for (int i = 0; i < qcc_output_count(&model_program); i++) {
        free(outputs[i].data);
        outputs[i].data = calloc(outputs[i].capacity + 1, sizeof(int64_t));
    }
    check(qcc_run(instance, inputs, outputs, &error));
    for (int i = 0; i < qcc_output_count(&model_program); i++)
        fwrite(outputs[i].data, 1, bytes_of(&outputs[i], qcc_output(&model_program, i)), stdout);
    qcc_instance_free(instance);
}

int main(int argc, char **argv) {
    QccModel *model;
    check(argc != 2 || qcc_model_load(&model_program, argv[1], &model, &error));
    for (int i = 0; i < qcc_input_count(&model_program); i++)
        read_input(&inputs[i], qcc_input(&model_program, i));
    puts(qcc_model_isa(model));
    run(model, 1);
    run(model, 3);
    qcc_model_free(model);
}
