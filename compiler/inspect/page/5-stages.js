
// The graph after each pass, to step through, zoom, drag and search.

const viewer = { stage: 0, zoom: null, boxes: {}, found: -1 };
const picture = $("stage-picture");

// A null zoom fits the picture's width, as far as that leaves it its natural size or smaller.
function setZoom(zoom) {
  const svg = picture.firstElementChild, box = svg.viewBox.baseVal;
  const centre = [
    (picture.scrollLeft + picture.clientWidth / 2) / picture.scrollWidth,
    (picture.scrollTop + picture.clientHeight / 2) / picture.scrollHeight,
  ];
  viewer.zoom = zoom;
  const factor = zoom ?? Math.min(1.2, (picture.clientWidth - 20) / box.width);
  svg.setAttribute("width", box.width * factor);
  svg.setAttribute("height", box.height * factor);
  if (zoom === null) return;
  picture.scrollLeft = centre[0] * picture.scrollWidth - picture.clientWidth / 2;
  picture.scrollTop = centre[1] * picture.scrollHeight - picture.clientHeight / 2;
}

function zoomBy(ratio) {
  const svg = picture.firstElementChild;
  const now = svg.getAttribute("width") / svg.viewBox.baseVal.width;
  setZoom(Math.min(4, Math.max(0.02, ratio * now)));
}

// Marks the nodes whose sources hold the typed text, and brings the next of them into view.
function findNode() {
  const word = $("stage-find").value.toLowerCase(), found = [];
  for (const box of picture.querySelectorAll(".box")) {
    const matches = word && viewer.boxes[box.id].some((name) => name.toLowerCase().includes(word));
    if (box.classList.toggle("found", Boolean(matches))) found.push(box);
  }
  if (!found.length) return;
  setZoom(Math.max(viewer.zoom ?? 0, 1));
  const at = found[++viewer.found % found.length].getBoundingClientRect();
  const frame = picture.getBoundingClientRect();
  const middle = (box) => box.x + box.width / 2;
  picture.scrollBy(middle(at) - middle(frame), at.y - frame.y - frame.height / 2);
}

function showStage(index) {
  const stage = figures.stages[index];
  const drawn = figures.stages.slice(0, index + 1).findLast((s) => s.svg);
  const svg = new DOMParser().parseFromString(drawn.svg, "text/html").querySelector("svg");
  for (const title of svg.querySelectorAll("title")) title.remove();
  for (const box of svg.querySelectorAll("g.node"))
    if (drawn.boxes[box.id]) {
      box.classList.add("box");
      box.onclick = () => showIn($("stage-detail"), drawn.boxes[box.id].map(historyOf));
    }
  picture.replaceChildren(svg);
  Object.assign(viewer, { stage: index, boxes: drawn.boxes, found: -1 });
  setZoom(viewer.zoom);
  findNode();
  const caption = [make("b", {}, stage.name), `: ${stage.purpose}. `, faint(stage.changes)];
  showIn($("stage-caption"), caption);
  for (const [i, button] of [...$("stage-list").children].entries())
    button.setAttribute("aria-current", i === index);
  $("stage-back").disabled = index === 0;
  $("stage-next").disabled = index === figures.stages.length - 1;
}

function showStages() {
  const buttons = figures.stages.map((stage, i) =>
    make("button", { class: stage.svg ? "" : "idle", click: () => showStage(i) }, stage.name),
  );
  $("stage-list").append(...buttons);
  $("stage-back").onclick = () => showStage(viewer.stage - 1);
  $("stage-next").onclick = () => showStage(viewer.stage + 1);
  $("zoom-in").onclick = () => zoomBy(1.4);
  $("zoom-out").onclick = () => zoomBy(1 / 1.4);
  $("zoom-fit").onclick = () => setZoom(null);
  $("stage-find").oninput = () => {
    viewer.found = -1;
    findNode();
  };
  $("stage-find").onkeydown = (event) => {
    if (event.key === "Enter") findNode();
  };
  picture.onpointermove = (event) => {
    if (event.buttons === 1) picture.scrollBy(-event.movementX, -event.movementY);
  };
  document.onkeydown = (event) => {
    const button = { ArrowLeft: "stage-back", ArrowRight: "stage-next" }[event.key];
    if (button && event.target.tagName !== "INPUT" && !event.altKey) $(button).click();
  };
  showStage(figures.stages.length - 1);
}
