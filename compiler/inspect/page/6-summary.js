
// The heading and the figures under it, and the start of it all.

function showSummary() {
  const quantized = report.precision !== "f32";
  const build = `${quantized ? "INT8" : "float"} build by qcc ${report.qcc}`;
  document.title = $("title").textContent = `${report.name}: ${build}`;
  const tile = (figure, text) => make("div", { class: "tile" }, make("b", {}, figure), text);
  const judged = report.outputs.filter((output) => isNumber(output.sqnr_db));
  const [least] = judged.sort((a, b) => a.sqnr_db - b.sqnr_db);
  const int8 = report.layers.filter((layer) => layer.precision === "int8").length;
  const others = judged.length > 1 ? `, the worst of ${judged.length} outputs` : "";
  // Rounded down, so that 100% means all.
  const work = percent(Math.floor(report.int8_mac_share * 1000) / 1000);
  const before = quantized ? `, from ${size(report.float_weight_bytes)}` : "";
  const samples = report.timing_only
    ? "random samples, so for timing only"
    : `samples, ${report.fidelity_set_aside ? report.fidelity_samples : "none"} set aside for SQNR`;
  fill($("tiles"), {}, [
    least ? tile(decibels(least.sqnr_db), `SQNR of ${least.name}${others}`) : null,
    tile(`${int8} of ${report.layers.length}`, `layers in INT8, ${work} of the work`),
    tile(size(report.weight_bytes), `of weights${before}`),
    report.calibration_samples ? tile(report.calibration_samples, samples) : null,
  ]);
}

showSummary();
showLayers();
showStages();
showHistograms();
