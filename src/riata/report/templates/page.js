"use strict";
// Everything here is an addition: without it the page is whole and unfolded. Text is only ever set as text.
const all = (query, within = document) => [...within.querySelectorAll(query)];

function control(action, event, handle) {
  const element = document.getElementById("controls").content.querySelector(`[data-action=${action}]`).cloneNode(true);
  element.addEventListener(event, () => handle(element));
  return element;
}

function toggle(button) {
  const pressed = button.getAttribute("aria-pressed") !== "true";
  button.setAttribute("aria-pressed", pressed);
  return pressed;
}

// Folds and contents

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  target.querySelector(":scope > details.part")?.setAttribute("open", "");
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

function setUpFolds() {
  const folds = all("details"), links = all("nav li a"), nav = document.querySelector("nav");
  const setOpen = (some, open) => some.forEach(fold => fold.open = open);
  let closed = [];
  setOpen(folds, false);
  reveal(location.hash);
  addEventListener("hashchange", () => reveal(location.hash));
  for (const link of all("a[href^='#']")) link.addEventListener("click", () => reveal(link.hash));
  addEventListener("beforeprint", () => setOpen(closed = folds.filter(fold => !fold.open), true));
  addEventListener("afterprint", () => setOpen(closed, false));
  if (folds.length) nav.append(control("unfold", "click", button => setOpen(folds, toggle(button))));
  addEventListener("scroll", () => {
    const reached = link => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 4;
    const current = links.findLast(reached);
    if (!current || current.getAttribute("aria-current") === "true") return;
    for (const link of links) link.setAttribute("aria-current", link === current);
    nav.scrollLeft = current.offsetLeft - (nav.clientWidth - current.offsetWidth) / 2;
  }, {passive: true});
}

// Figures

function download(name, blob) {
  const link = Object.assign(document.createElement("a"), {download: name, href: URL.createObjectURL(blob)});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function asPng(svg, source) {
  const image = new Image(), canvas = document.createElement("canvas"), {width, height} = svg.viewBox.baseVal;
  image.src = "data:image/svg+xml," + encodeURIComponent(source);
  await image.decode();
  [canvas.width, canvas.height] = [width, height].map(points => Math.round(points / 72 * 300));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const png = await new Promise(resolve => canvas.toBlob(resolve));
  // A canvas records no resolution. This pHYs chunk, after the header, says 300 dots an inch.
  const resolution = Uint8Array.from(atob("AAAACXBIWXMAAC4jAAAuIwF4pT92"), letter => letter.charCodeAt(0));
  return new Blob([png.slice(0, 33), resolution, png.slice(33)], {type: png.type});
}

function setUpFigure(figure) {
  const svg = figure.querySelector("svg"), name = figure.dataset.name;
  const source = () => new XMLSerializer().serializeToString(svg);
  const enlarge = control("enlarge", "click", button => figure.classList.toggle("fitted", !toggle(button)));
  figure.classList.add("fitted");
  svg.addEventListener("click", () => enlarge.click());
  figure.querySelector(".tools").append(
    enlarge,
    control("svg", "click", () => download(`${name}.svg`, new Blob([source()], {type: "image/svg+xml"}))),
    control("png", "click", async () => download(`${name}.png`, await asPng(svg, source()))),
  );
}

// Tables

function cellText(cell) {
  const detail = cell.querySelector("small")?.textContent, whole = cell.textContent.replace(/\s+/g, " ").trim();
  const text = detail ? `${cell.textContent.slice(0, -detail.length).trim()} (${detail})` : whole;
  return cell.dataset.order ? text.replaceAll("−", "-") : text;
}

function copyTable(table) {
  const copy = Object.assign(document.createElement("table"), {border: 1}), lines = [];
  copy.style.borderCollapse = "collapse";
  for (const row of all("tr:not([hidden])", table)) {
    const line = copy.insertRow();
    lines.push([...row.cells].map(cell => {
      const text = cellText(cell), own = line.appendChild(document.createElement(cell.tagName));
      own.textContent = text;
      if (cell.dataset.order && /^-?[\d,.]+(e-?\d+|%)?$/.test(text)) return text;
      // A spreadsheet must not take text for a formula or a date.
      own.setAttribute("style", "mso-number-format:'\\@'");
      return /^["=+\-@＝＋－＠]/.test(text) ? `'${text}` : text;
    }).join("\t"));
  }
  document.addEventListener("copy", event => {
    event.clipboardData.setData("text/html", copy.outerHTML);
    event.clipboardData.setData("text/plain", lines.join("\n"));
    event.preventDefault();
  }, {once: true});
  return document.execCommand("copy");
}

// A row with an empty or indented first cell, such as a level of a category, stays with the row above it.
function rowGroups(body) {
  const groups = [];
  for (const row of body.rows) {
    const follows = groups.length && /^(\u2003|$)/.test(row.cells[0].textContent);
    follows ? groups.at(-1).push(row) : groups.push([row]);
  }
  return groups;
}

function sorted(groups, column, numeric, sign) {
  const cell = group => group[0].cells[column], {compare} = new Intl.Collator(document.documentElement.lang, {numeric: true});
  if (!numeric) return [...groups].sort((a, b) => sign * compare(cell(a).textContent, cell(b).textContent));
  const value = group => Number(cell(group).dataset.order);
  return [...groups].sort((a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)));
}

function setUpTable(box) {
  const table = box.querySelector("table"), body = table.tBodies[0], groups = rowGroups(body), heads = all("th", table);
  const tools = box.querySelector(".tools");
  tools.prepend(control("copy", "click", button => {
    const label = button.textContent;
    if (!copyTable(table) || label === button.dataset.done) return;
    button.textContent = button.dataset.done;
    setTimeout(() => button.textContent = label, 1500);
  }));
  if (box.matches(".tall")) tools.prepend(control("search", "input", field => {
    const wanted = field.value.trim().toLowerCase();
    for (const group of groups) {
      const found = group.some(row => [...row.cells].some(cell => cell.textContent.toLowerCase().includes(wanted)));
      for (const row of group) row.hidden = !found;
    }
  }));
  if (groups.length > 1) heads.forEach((head, column) => {
    const button = Object.assign(document.createElement("button"), {type: "button", textContent: head.textContent});
    head.replaceChildren(button);
    head.addEventListener("click", () => {
      const order = {ascending: "descending", descending: "none"}[head.getAttribute("aria-sort")] ?? "ascending";
      for (const other of heads) other.setAttribute("aria-sort", other === head ? order : "none");
      const sign = order === "ascending" ? 1 : -1;
      body.append(...(order === "none" ? groups : sorted(groups, column, head.matches(".number"), sign)).flat());
    });
  });
}

all("figure").forEach(setUpFigure);
all(".table").forEach(setUpTable);
setUpFolds();
