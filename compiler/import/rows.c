#include "compiler/import/rows.h"

#include "compiler/import/lower.h"

void row_identity(Importer *im) {
    import_result(im, 0, import_input(im, 0));
}

void row_unary(Importer *im) {
    import_result(im, 0, lower_unary(im, im->argument, import_input(im, 0)));
}

void row_whole(Importer *im) {
    import_result(im, 0, lower_to_whole(im, im->argument, import_input(im, 0), ELEM_F32));
}

void row_formula(Importer *im) {
    import_result(im, 0, lower_formula(im, im->argument, import_input(im, 0)));
}

void row_binary(Importer *im) {
    import_result(im, 0, lower_binary(im, im->argument, import_input(im, 0), import_input(im, 1)));
}

void row_mirrored(Importer *im) {
    import_result(im, 0, lower_binary(im, im->argument, import_input(im, 1), import_input(im, 0)));
}

void row_variadic(Importer *im) {
    import_result(im, 0, lower_chain(im, im->argument, import_inputs(im)));
}

void row_range(Importer *im) {
    import_result(im, 0,
                  lower_range(im, import_input(im, 0), import_input(im, 1), import_input(im, 2)));
}

void row_tile(Importer *im) {
    Value *x = import_input(im, 0);
    import_result(im, 0,
                  lower_tile(im, x, import_known_dims(im, import_input(im, 1), "the repeats")));
}

void row_einsum(Importer *im) {
    import_result(im, 0, lower_einsum(im, import_string(im, "equation", ""), import_inputs(im)));
}
