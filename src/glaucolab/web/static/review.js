// Keys, zooming, dropped photographs and parts that load late. Links and forms do all the rest.
"use strict";

const $ = (selector, root = document) => root.querySelector(selector);
let dropped = null; // The server keeps no copy, so it is sent again for its evidence.

function say(text) {
  Object.assign($("#message"), { textContent: text, hidden: !text });
}

async function fetchPage(address, body) {
  const response = await fetch(address, body ? { method: "POST", body } : {}).catch(() => {
    throw new Error("The review does not answer. Start it again, and reload this page.");
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(($("#problem", page) ?? page.body).textContent);
  return page;
}

function takeFrom(page, selector) {
  for (const part of document.querySelectorAll(selector)) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
}

// ---- Keys: whatever has `data-key` is clicked, or focused, by those keys.

const PANS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "escape") return $("#main").focus({ preventScroll: true });
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=file])")) return;
  if (event.target.matches("#zoom:focus-visible") && key in PANS) {
    event.preventDefault();
    const [x, y, side] = box();
    return look(x + (PANS[key][0] * side) / 8, y + (PANS[key][1] * side) / 8, side);
  }
  const target = [...document.querySelectorAll("[data-key]")].find((each) =>
    each.dataset.key.split(" ").includes(key),
  );
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea")) target.focus();
  else if (!event.repeat || target.dataset.zoom) target.click(); // A held key grades one eye.
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.sent) return event.preventDefault();
  if (form.method === "post") form.dataset.sent = "yes";
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method === "post") return;
  for (const [key, value] of [...formData]) if (!value) formData.delete(key); // a short address
});

// ---- The viewer. A box is the centre and the side of what is shown, in the photograph's pixels.

function box(text = $("#zoom").getAttribute("viewBox")) {
  const [left, top, side] = text.split(" ").map(Number);
  return [left + side / 2, top + side / 2, side];
}

function look(x, y, side) {
  const [middleX, middleY, whole] = box($("#zoom").dataset.whole);
  const within = (value, low, high) => Math.min(Math.max(value, low), high);
  side = within(side, box($("#zoom").dataset.close)[2] / 8, whole);
  const [left, top] = [within(x, 0, 2 * middleX) - side / 2, within(y, 0, 2 * middleY) - side / 2];
  $("#zoom").setAttribute("viewBox", `${left} ${top} ${side} ${side}`);
  for (const [name, value] of Object.entries({ x: left, y: top, width: side, height: side })) {
    $("#overview rect").setAttribute(name, value);
  }
}

function pointIn(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

function zoomAbout(point, factor) {
  const [x, y, side] = box();
  look(point.x + (x - point.x) * factor, point.y + (y - point.y) * factor, side * factor);
}

function startViewer() {
  const [zoom, overview] = [$("#zoom"), $("#overview")];
  if (!zoom) return;
  let held = null;
  zoom.addEventListener("pointerdown", (event) => {
    held = pointIn(zoom, event);
    zoom.setPointerCapture(event.pointerId);
  });
  zoom.addEventListener("pointermove", (event) => {
    if (!zoom.hasPointerCapture(event.pointerId)) return;
    const [[x, y, side], now] = [box(), pointIn(zoom, event)];
    look(x + held.x - now.x, y + held.y - now.y, side);
  });
  zoom.addEventListener("dblclick", (event) => zoomAbout(pointIn(zoom, event), 0.5));
  zoom.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomAbout(pointIn(zoom, event), Math.exp(event.deltaY / 500));
  });
  overview.addEventListener("click", (event) => {
    const { x, y } = pointIn(overview, event);
    look(x, y, box()[2]);
  });
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      const [[x, y], to] = [box(), button.dataset.zoom];
      if (to in zoom.dataset) look(...box(zoom.dataset[to]));
      else zoomAbout({ x, y }, to === "in" ? 1 / 1.4 : 1.4);
    });
  }
  // The switches stay as they are from one eye to the next.
  for (const toggle of document.querySelectorAll("#show-outlines, #show-red-free")) {
    toggle.checked = JSON.parse(sessionStorage.getItem(toggle.id)) ?? toggle.checked;
    toggle.addEventListener("change", () => sessionStorage.setItem(toggle.id, toggle.checked));
  }
}

// ---- Evidence

document.addEventListener("click", async (event) => {
  const link = event.target.closest("#explain");
  if (!link) return;
  event.preventDefault();
  if (link.ariaBusy) return;
  const file = dropped;
  link.ariaBusy = "true";
  try {
    const page = await fetchPage(link.href, file);
    if (file !== dropped) return; // Another photograph has taken its place.
    takeFrom(page, "#heat, #evidence");
    if (!file) history.replaceState(null, "", link.href);
  } catch (error) {
    say(error.message);
    link.ariaBusy = null;
  }
});

// ---- A dropped photograph

async function score(file) {
  if (!file) return;
  const largest = Number(document.body.dataset.largest);
  if (file.size > largest) return say(`${file.name} is over ${largest / 1e6} MB, so it is not scored.`);
  say("");
  $("#main").ariaBusy = "true";
  try {
    takeFrom(await fetchPage("/score", file), "#main, #sections");
    dropped = file;
    $("#dropped-name").textContent = file.name;
    if (location.pathname !== "/score") history.pushState(null, "", "/score");
    startViewer();
    $("#main").focus({ preventScroll: true });
  } catch (error) {
    say(`${file.name}: ${error.message}`);
    $("#main").ariaBusy = null;
  }
}

addEventListener("popstate", () => dropped && location.reload());
document.addEventListener("change", (event) => score(event.target.files?.[0]));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") score(event.dataTransfer.files[0]);
  });
}

// ---- A gallery whose images are still being scored

async function keepUp() {
  while ($("#progress[data-waiting]")) {
    await new Promise((resolve) => setTimeout(resolve, 2000));
    if (!document.hidden && !dropped) takeFrom(await fetchPage(location.href), "[data-live]");
  }
}

startViewer();
keepUp().catch((error) => say(error.message));
