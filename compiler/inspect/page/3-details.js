
// The side panels, which tell what `qcc explain` tells.

const modelNodes = new Map(explanation.nodes.map((node) => [node.name, node]));
const steps = new Map(explanation.steps.map((step) => [step.id, step]));
const histograms = new Map(figures.histograms.map((h) => [h.id, h]));

// From rows of a term and its descriptions. Those with none are left out.
function definitions(rows) {
  const terms = rows.map(([term, ...texts]) => [term, texts.filter(Boolean)]);
  const shown = terms.filter(([, texts]) => texts.length);
  return make(
    "dl",
    {},
    shown.map(([term, texts]) => [make("dt", {}, term), texts.map((text) => make("dd", {}, text))]),
  );
}

function historyOf(name) {
  const node = modelNodes.get(name);
  const rows = (node?.history ?? []).map(({ stage, form, remarks }, i, all) => {
    const news = form ? `${i ? "now" : "as"} ${form}` : i ? "removed" : "needs no operator";
    return [stage, form !== all[i - 1]?.form && news, ...remarks];
  });
  return [make("h3", {}, name, " ", faint(node?.op ?? "")), definitions(rows)];
}

function layerDetail(layer) {
  const step = steps.get(layer.id);
  if (!step) return [make("h3", {}, layer.name)];
  const read = step.operands.map((v) => histograms.get(v.id));
  const written = figures.histograms.filter((h) => h.node === layer.id);
  const figuresOf = (role, list) =>
    list.filter(Boolean).map((h) => [make("div", { class: "faint" }, role), histogramFigure(h)]);
  return [
    make("h3", {}, layer.name, " ", faint(step.op)),
    layer.storage ? null : figuresOf("Reads", read),
    figuresOf("Writes", written),
    definitions([
      ["computes", step.sources.join(", ")],
      ["attributes", step.attributes.join(", ")],
      ["constants", ...step.operands.filter((v) => v.constant).map((v) => v.type)],
      ["precision", step.remark],
    ]),
  ];
}

function showIn(panel, ...children) {
  panel.replaceChildren();
  fill(panel, {}, children);
  panel.scrollTop = 0;
}
