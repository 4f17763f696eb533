#include "tests/support/sample_graph.h"

#include "grammar/qir.h"

static const char text[] =
    "%x = input {name = \"*/ \\\"?\?/\\n\\\\\", shape = [batch, h, w, 2]}\n"
    "!x = scales [0.01, 0.02] zero_points [100, 120]\n"
    "!w = scales [0.0001, 0.0002, 0.0003]\n"
    "%q = quantize %x : u8[batch, h, w, 2] !x\n"
    "%w = const {value = i8[3, 2, 1, 2] !w [1, -9, 127, 4, -127, 60, 7, 8, 90, -10, 11, 12]}\n"
    "%b = const {value = f32[3] [0.1, -0.2, 0.3]}\n"
    "%y = conv %q, %w, %b {strides = [2, 1], pad_after = [h - 2*div(h, 2), 0], act = leaky_relu,\n"
    "    alpha = 0.123456791} from \"/* a\", \"*/ b\\xff\\xc3\\xa9?\?)\", \"%s%n\\\\\"\n"
    "%t = tanh %y\n"
    "%s = mul %t, %gain\n"
    "%c = clip %s {alpha = -inf, beta = 1e-05}\n"
    "%r = relu %s\n"
    "%at = non_zero %r {count = \"found\"}\n"
    "%sizes = dims {elem = i64, shape = [3], values = [-5, -h*w, min(h, w)]}\n"
    "output %c {name = \"count\"}\n"
    "output %at {name = \"Count!\"}\n"
    "output %sizes {name = \"\\xe2\\x82\\xac\"}\n";

void sample_graph(Fixture *t, float gain) {
    t->g = qir_parse(t->arena,
                     arena_printf(t->arena, "qir 1\n%%gain = const {value = f32[] [%g]}\n%s",
                                  (double)gain, text),
                     NULL, &t->diag);
    assert_ok(t, t->g);
}
