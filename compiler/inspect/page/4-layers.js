
// The plot of errors and the table of layers, which share a selection.

const layers = figures.layers.map((layer, place) => ({ ...layer, place, marks: [] }));
const measured = layers.filter((layer) => isNumber(layer.share));
const [worst] = [...measured].sort((a, b) => b.share - a.share);

function select(chosen) {
  for (const layer of layers)
    for (const mark of layer.marks) mark.classList.toggle("selected", layer === chosen);
  showIn($("layer-detail"), layerDetail(chosen));
}

function precisionOf(layer) {
  if (layer.storage) return layer.lifted ? "stored in float" : "stored in 8 bits";
  return layer.int8 ? "INT8" : "float";
}

function showFinding() {
  const finding = $("finding");
  finding.classList.toggle("calm", !worst);
  if (!worst) {
    finding.textContent = report.timing_only
      ? "The samples were random, so no error was measured."
      : report.int8_mac_share > 0
        ? "The error of single layers was not measured."
        : "No layer is in INT8, so none adds error.";
    return;
  }
  const link = make("a", { id: "worst", href: "#layers", click: () => select(worst) }, worst.name);
  fill(finding, {}, [
    "Look first at ", link, ` (${worst.op}). `,
    worst.storage ? "Storing its result in 8 bits " : "Rounding its operands and weights ",
    worst.lifted ? "would make " : "makes ",
    `${percent(worst.share)} of the noise at the outputs`,
    worst.lifted ? ", so it was kept in float." : ".",
  ]);
}

function plotKey(left) {
  const dot = (style, x) => draw("circle", { class: style, cx: left + x, cy: 10, r: 4 });
  const label = (x, text) => draw("text", { x: left + x, y: 14 }, text);
  return [
    dot("local", 5),
    label(15, "local SQNR: only this layer rounds"),
    draw("path", { class: "accumulated", d: `M${left + 235} 10h18` }),
    label(259, "accumulated SQNR: as in the bundle"),
    draw("rect", { class: "share", x: left + 490, y: 5, width: 10, height: 10 }),
    label(506, "share of the outputs' noise"),
    measured.some((layer) => layer.lifted)
      ? [dot("local lifted", 690), label(700, "kept in float")]
      : null,
  ];
}

function showPlot() {
  const WIDTH = 1200, LEFT = 48, TOP = 30, BOTTOM = 190, BARS = 206, BASE = 262, CEILING_DB = 80;
  // What is all but exact is drawn at the top edge, so that it does not flatten the rest.
  const all = measured.flatMap((l) => [l.local_db, l.accumulated_db]).filter(isNumber);
  const low = Math.min(CEILING_DB, ...all) - 3;
  const high = Math.max(low + 3, ...all.filter((db) => db < CEILING_DB)) + 3;
  const capped = (db) => Math.min(db, high);
  const slot = (WIDTH - LEFT) / measured.length;
  const x = (i) => LEFT + (i + 0.5) * slot;
  const y = scale(low, high, BOTTOM, TOP), bar = scale(0, worst.share || 1, BASE, BARS);
  const rule = (at, text) => [
    draw("path", { class: "grid", d: `M${LEFT} ${at}H${WIDTH}` }),
    draw("text", { x: LEFT - 6, y: at + 4, "text-anchor": "end" }, text),
  ];
  const path = measured.flatMap((l, i) =>
    isNumber(l.accumulated_db) ? [`${x(i)},${y(capped(l.accumulated_db))}`] : [],
  );
  const columns = measured.map((layer, i) => {
    const width = Math.min(slot * 0.7, 36), radius = Math.max(1.5, Math.min(4, slot / 2.5));
    const tip = `${layer.name} (${precisionOf(layer)})\nlocal ${decibels(layer.local_db)}\n` +
      `accumulated ${decibels(layer.accumulated_db) || "unknown"}\nshare ${percent(layer.share)}`;
    const target = draw(
      "rect",
      { class: "slot", x: x(i) - slot / 2, y: TOP, width: slot, height: BASE - TOP },
      draw("title", {}, tip),
    );
    target.onclick = () => select(layer);
    layer.marks.push(target);
    return [
      draw("rect", {
        class: layer === worst ? "share worst" : "share",
        x: x(i) - width / 2, y: bar(layer.share), width, height: BASE - bar(layer.share),
      }),
      draw("circle", {
        class: layer.lifted ? "local lifted" : "local",
        cx: x(i), cy: y(capped(layer.local_db ?? CEILING_DB)), r: radius,
      }),
      target,
    ];
  });
  // Names fit under a few layers; many go by their row in the table.
  const room = Math.floor(slot / 6.5), every = Math.ceil(40 / slot);
  const nameOf = (layer) => {
    const name = layer.storage ? `${layer.name}, stored` : layer.name;
    return room < 8 ? layer.place + 1 : name.length > room ? `…${name.slice(1 - room)}` : name;
  };
  const names = measured.map((layer, i) =>
    draw("text", { x: x(i), y: BASE + 15, class: "centred" }, i % every ? "" : nameOf(layer)),
  );
  $("plot").append(
    draw(
      "svg",
      { class: "chart", viewBox: `0 0 ${WIDTH} ${BASE + 20}` },
      plotKey(LEFT),
      ticks(low, high, 5).map((db) => rule(y(db), `${brief(db)} dB`)),
      rule(BARS, `${Math.round(100 * worst.share)}%`),
      rule(BASE, "0%"),
      draw("polyline", { class: "accumulated", points: path.join(" ") }),
      columns,
      names,
    ),
  );
}

// `falls` marks the columns in which the largest figure is the one to see first.
const COLUMNS = [
  { title: "#", value: (l) => l.place + 1, show: String },
  { title: "Layer", value: (l) => l.name },
  { title: "Operator", value: (l) => l.op },
  { title: "Precision", value: precisionOf },
  { title: "MACs", value: (l) => l.macs, show: compact.format, falls: true },
  { title: "Local", value: (l) => l.local_db, show: decibels },
  { title: "Accumulated", value: (l) => l.accumulated_db, show: decibels },
  { title: "Share", value: (l) => l.share, show: percent, falls: true },
];

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function sortTable(column) {
  const order = column.head.getAttribute("aria-sort");
  const falls = order ? order === "ascending" : column.falls;
  for (const { head } of COLUMNS) head.removeAttribute("aria-sort");
  column.head.setAttribute("aria-sort", falls ? "descending" : "ascending");
  const compare = column.show ? (a, b) => a - b : naturalOrder;
  const lacks = (layer) => (column.value(layer) ?? null) === null;
  const sorted = layers.filter((layer) => !lacks(layer));
  sorted.sort((a, b) => (falls ? -1 : 1) * compare(column.value(a), column.value(b)));
  fill($("layer-table").tBodies[0], {}, [...sorted, ...layers.filter(lacks)].map((l) => l.row));
}

function showTable() {
  const style = (column) => (column.show ? { class: "number" } : {});
  const sorter = (column) => make("button", { click: () => sortTable(column) }, column.title);
  for (const column of COLUMNS) column.head = make("th", style(column), sorter(column));
  $("layer-table").tHead.append(make("tr", {}, COLUMNS.map((column) => column.head)));
  for (const layer of layers) {
    const cells = COLUMNS.map((column) => {
      const value = column.value(layer) ?? "";
      return make("td", style(column), column.show && value !== "" ? column.show(value) : value);
    });
    const title = layer.reason ?? layer.name;
    layer.row = make("tr", { title, click: () => select(layer) }, cells);
    layer.marks.push(layer.row);
  }
  sortTable(COLUMNS.at(worst ? -1 : 0));
  filterBy($("layer-filter"), layers.map((l) => [l.row, `${l.name} ${l.op} ${precisionOf(l)}`]));
}

function showLayers() {
  showFinding();
  if (worst) showPlot();
  showTable();
  if (layers.length) select(worst ?? layers[0]);
}
