
// Each tensor's histogram, under the range that was chosen for it.

const tensorNames = new Map();
for (const node of explanation.nodes)
  for (const { name, place } of node.tensors)
    if (place && !tensorNames.has(place.id)) tensorNames.set(place.id, name);

const tensorName = (h) => tensorNames.get(h.id) ?? `result of ${h.maker}`;

// A channel whose scale was coarsened can cover far more than the data, so the axis stops short.
function histogramAxis(h) {
  const margin = (h.high - h.low || Math.abs(h.high) || 1) / 2;
  const low = Math.max(Math.min(h.low, h.range?.low ?? h.low), h.low - margin);
  const high = Math.min(Math.max(h.high, h.range?.high ?? h.high), h.high + margin);
  return high > low ? [low, high] : [low - margin, high + margin];
}

function histogramChart(h) {
  const WIDTH = 320, BASE = 84, STRIP = 34;
  const [low, high] = histogramAxis(h);
  const across = scale(low, high, 12, WIDTH - 12);
  const x = (value) => across(Math.min(Math.max(value, low), high));
  const y = scale(0, Math.log1p(Math.max(1, ...h.bins)), BASE, 4);
  const step = Math.max((x(h.high) - x(h.low)) / h.bins.length, 0.5);
  const outline = h.bins.map((count) => `V${y(Math.log1p(count)).toFixed(1)}h${step.toFixed(2)}`);
  const channels = h.range?.count > 1 ? h.range.channels : [];
  const lines = channels.map(
    ([from, to], i) => `M${x(from)} ${BASE + 18 + (i * STRIP) / channels.length}H${x(to)}`,
  );
  return draw(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${BASE + 18 + (lines.length ? STRIP : 0)}` },
    h.range &&
      draw("rect", {
        class: "covered", x: x(h.range.low), width: x(h.range.high) - x(h.range.low), height: BASE,
      }),
    draw("path", { class: "bins", d: `M${x(h.low)} ${BASE}${outline.join("")}V${BASE}z` }),
    draw("path", { class: "grid", d: `M0 ${BASE}H${WIDTH}` }),
    ticks(low, high, 5).map((t) =>
      draw("text", { x: x(t), y: BASE + 12, class: "centred" }, brief(t)),
    ),
    lines.length ? draw("path", { class: "channels", d: lines.join("") }) : null,
  );
}

function histogramFigure(h) {
  const zeros = h.zeros > 0 ? `, ${percent(h.zeros)} zeros` : "";
  const seen = `${h.type}, ${brief(h.low)} to ${brief(h.high)}${zeros}`;
  const chosen = h.range
    ? `8 bits cover ${brief(h.range.low)} to ${brief(h.range.high)}: ${h.range.text}`
    : "kept in float";
  return make(
    "figure",
    {},
    make("figcaption", {}, make("b", {}, tensorName(h)), seen),
    histogramChart(h),
    make("div", { class: "faint" }, chosen),
  );
}

function showHistograms() {
  const pairs = figures.histograms.map((h) => [histogramFigure(h), `${tensorName(h)} ${h.maker}`]);
  fill($("gallery"), {}, pairs.map(([figure]) => figure));
  if (!pairs.length) $("gallery").append("Nothing was calibrated.");
  filterBy($("tensor-filter"), pairs);
}
