# Makes a man page of the --help of quantize_graph or graph_to_dot.
1 {
    N
    N
    s/^usage: ([a-z_]+) (.*)\n\n(.)(.*)\.$/.TH \U\1\E 1 "" qcc\n.nh\n.ad l\n.SH NAME\n\1 - \l\3\4\n.SH SYNOPSIS\n.B \1\n\2/
}
s/^$/.SH OPTIONS/
s/^  (--[^ ]+)/.TP\n\\fB\1\\fR/
s/^ +//
s/-/\\-/g
$a .SH SEE ALSO\nqcc(1), and share/doc/qcc/docs/quantize\\-graph.md
