/* Attributes and operands that several operators spell alike. */
#include "compiler/import/tensorflow/tensorflow.h"

Elem tf_elem(Importer *im, const char *attr, Elem fallback) {
    StoredType type;
    if (!import_attr(im, attr))
        return fallback;
    int64_t number = import_required_int(im, attr);
    if (!tf_stored_type(number, &type))
        import_refuse(im, "%s is not supported", tf_type_name(number));
    return stored_elem(type);
}

bool tf_channels_last(Importer *im) {
    static const char *const formats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW", NULL};
    return import_choice(im, "data_format", formats, 0) % 2 == 0;
}

void tf_amounts(Importer *im, Value *pairs, int count, Dims *before, Dims *after) {
    Dims given = import_known_dims(im, pairs, "the amounts");
    if (given.count != 2 * count)
        import_fail(im, "expected two amounts for each of %d axes", count);
    Dim *sides = NEW_ARRAY(im->arena, Dim, given.count);
    for (int i = 0; i < given.count; i++)
        sides[i % 2 * count + i / 2] = given.items[i];
    *before = (Dims){count, sides};
    *after = (Dims){count, sides + count};
}
