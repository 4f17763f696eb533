// The scripts are joined in the order of their names. Text from a model enters the page only
// through make() and draw(), as text nodes, or in Graphviz's SVG, which escapes it.
"use strict";

const $ = (id) => document.getElementById(id);
const [report, explanation, figures] = ["report", "explanation", "figures"].map((id) =>
  JSON.parse($(id).textContent),
);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child !== null));
  return element;
}

const make = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const draw = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const faint = (text) => make("span", { class: "faint" }, text);

const isNumber = (x) => typeof x === "number";
const EXACT_DB = 200;
const decibels = (x) => (!isNumber(x) ? "" : x >= EXACT_DB ? "exact" : `${x.toFixed(1)} dB`);
const percent = (x) => (isNumber(x) ? `${(100 * x).toFixed(1)}%` : "");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const size = (bytes) =>
  bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

function brief(x) {
  const extreme = x !== 0 && (Math.abs(x) >= 1e5 || Math.abs(x) < 1e-3);
  return extreme ? x.toExponential(1) : String(Number(x.toPrecision(3)));
}

// Round numbers from low to high, about `count` of them.
function ticks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((k) => (high - low) / (k * power) <= count * 1.2);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

const scale = (low, high, from, to) => (x) => from + ((x - low) / (high - low)) * (to - from);

// Hides those of the pairs [element, text] whose text lacks what is typed.
function filterBy(input, pairs) {
  input.addEventListener("input", () => {
    const word = input.value.toLowerCase();
    for (const [element, text] of pairs) element.hidden = !text.toLowerCase().includes(word);
  });
}
