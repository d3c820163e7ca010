"use strict";

// Charts are drawn when they come into sight: a hidden one has no width to fit.
const drawn = new Map();

// Vega-Lite cannot fit side-by-side panels to a container, so their layout is set here.
function fitPanels(spec, width) {
  spec.columns = width < 640 ? 1 : 2;
  for (const panel of spec.concat) panel.width = Math.floor(width / spec.columns) - 75;
}

async function draw(figure) {
  const chart = figure.querySelector(".chart");
  const width = figure.clientWidth;
  if (width === 0 || drawn.get(figure)?.width === width) return;
  drawn.get(figure)?.finalize?.();
  const state = { width };
  drawn.set(figure, state);
  const spec = JSON.parse(figure.querySelector("script").textContent);
  if (spec.concat) fitPanels(spec, width);
  else spec.width = width;
  spec.autosize = spec.concat ? "pad" : { type: "fit-x", contains: "padding" };
  const before = chart.querySelector("input[type=range]");
  if (before) figure.dataset.stop = before.value;
  if (figure.dataset.stop) spec.params[0].value = Number(figure.dataset.stop);
  const hadFocus = before === document.activeElement;
  state.finalize = (await vegaEmbed(chart, spec, { actions: false, renderer: "svg" })).finalize;
  const slider = chart.querySelector("input[type=range]");
  if (slider) announceStops(slider, spec.usermeta.stops);
  if (hadFocus) slider.focus({ preventScroll: true });
}

// The slider's own value is only the number of a stop.
function announceStops(slider, texts) {
  const announce = () => slider.setAttribute("aria-valuetext", texts[slider.value]);
  slider.addEventListener("input", announce);
  announce();
}

async function drawVisible() {
  document.body.ariaBusy = "true";
  await Promise.all([...document.querySelectorAll("figure")].map(draw));
  document.body.ariaBusy = "false";
}

for (const select of document.querySelectorAll(".heading select")) {
  select.addEventListener("change", () => {
    const views = select.closest("section").querySelectorAll(".view");
    views.forEach((view, index) => (view.hidden = index !== select.selectedIndex));
    drawVisible();
  });
}

let resizing;
addEventListener("resize", () => {
  document.body.ariaBusy = "true";
  clearTimeout(resizing);
  resizing = setTimeout(drawVisible, 150);
});
drawVisible();

// A phone shows no scroll bar, so a table that is cut off must say so.
for (const box of document.querySelectorAll(".scroll")) {
  const hint = Object.assign(document.createElement("p"), {
    className: "hint",
    textContent: "Scroll sideways for more \u2192",
    ariaHidden: "true",
    hidden: true,
  });
  box.before(hint);
  const update = () => {
    const beyond = box.scrollWidth - box.clientWidth;
    hint.hidden = beyond <= 1;
    box.classList.toggle("goes-on", beyond - box.scrollLeft > 1);
  };
  box.addEventListener("scroll", update);
  new ResizeObserver(update).observe(box);
}

// A click on a column's heading sorts its table, and a second click reverses it.
const naturally = new Intl.Collator("en", { numeric: true }).compare;

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!heading.matches(".number")) return sign * naturally(a.textContent, b.textContent);
    // A missing value goes last in either direction.
    return !a.dataset.key - !b.dataset.key || sign * (a.dataset.key - b.dataset.key) || 0;
  };
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(order));
}

addEventListener("click", ({ target }) => {
  if (target.matches(".numbers th > button")) sortBy(target.parentElement);
});
