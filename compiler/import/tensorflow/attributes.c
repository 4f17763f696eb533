/* Attributes and operands that several operators spell alike. */
#include "compiler/import/tensorflow/tensorflow.h"

StoredType tf_type(Importer *im, const char *attr) {
    StoredType type = STORED_F32;
    int64_t number = import_required_int(im, attr);
    if (!tf_stored_type(number, &type))
        import_refuse(im, "%s is not supported", tf_type_name(number));
    return type;
}

Elem tf_elem(Importer *im, const char *attr, Elem fallback) {
    return import_attr(im, attr) ? stored_elem(tf_type(im, attr)) : fallback;
}

bool tf_channels_last(Importer *im) {
    static const char *const formats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW", NULL};
    return import_choice(im, "data_format", formats, 0) % 2 == 0;
}

void tf_amounts(Importer *im, Value *pairs, int count, Dims *before, Dims *after) {
    lower_amount_pairs(im, import_known_dims(im, pairs, "the amounts"), count, before, after);
}
