// The calculator: the steps of `riata predict`, on the data of the model's file.

const clip = (value, {lowest, highest}) => Math.min(Math.max(value, lowest), highest);
const sum = values => values.reduce((total, value) => total + value, 0);

// `row` maps each column's name to a number, a label, or null for a missing cell.
function imputed(regression, row) {
  const numbers = Object.entries(regression.numbers).map(([name, own]) =>
    row.get(name) === null ? 0 : own.slope * (clip(row.get(name), own) - own.mean));
  const labels = Object.entries(regression.categories).map(([name, own]) =>
    own.effects[own.levels.indexOf(row.get(name))] ?? 0);
  return clip(regression.mean + sum(numbers) + sum(labels), regression);
}

// The model's terms, each as [its column's name, its value].
function encode({columns, levels, means, limits = {}, imputation = {}}, row) {
  const terms = [], regressions = new Map(Object.entries(imputation));
  columns.forEach((name, index) => {
    const add = value => terms.push([name, value ?? means[terms.length]]), limit = limits[index];
    let value = row.get(name);
    if (levels[index]) {
      for (const level of levels[index].slice(1)) add(levels[index].includes(value) ? Number(level === value) : null);
      return;
    }
    if (value === null && regressions.has(name)) value = imputed(regressions.get(name), row);
    add(value !== null && limit && (value < limit.below || value > limit.above) ? clip(value, limit) : value);
  });
  return terms;
}

function curveAt({knots, pieces}, x, output) {
  const piece = knots.filter(knot => knot <= x).length, step = x - knots[Math.max(piece - 1, 0)];
  return pieces[piece].reduceRight((total, power) => power[output] + step * total, 0);
}

function softmax(scores) {
  const odds = scores.map(score => Math.exp(score - Math.max(...scores)));
  return odds.map(own => own / sum(odds));
}

// By family, from the scores: the prediction, and the chances of the classes or of no event by each horizon.
const OUTCOMES = {
  gaussian: ([score]) => ({prediction: score}),
  poisson: ([score], model, row) => ({prediction: Math.exp(score) * (row.get(model.exposure) ?? 1)}),
  binomial([score], {classes, threshold}) {
    const chances = softmax([0, score]);
    return {prediction: classes[Number(threshold == null ? score > 0 : chances[1] >= threshold)], chances};
  },
  multinomial: (scores, {classes}) => ({prediction: classes[scores.indexOf(Math.max(...scores))], chances: softmax(scores)}),
  cox: ([score], {horizons}) => ({prediction: score, survival: horizons.map(([, chance]) => chance ** Math.exp(score))}),
};

function predict(model, row) {
  const {family, intercepts, coefficients, curves = []} = model.predictor, terms = encode(model.encoder, row);
  const parts = coefficients.map((slopes, output) => terms.map(([, value], term) =>
    slopes[term] * value + sum(curves.filter(curve => curve.term === term).map(curve => curveAt(curve, value, output)))));
  const scores = parts.map((own, output) => intercepts[output] + sum(own));
  // Of many classes' scores only the differences mean anything, so the likeliest is set against the next.
  const [first, second] = [...scores.keys()].sort((a, b) => scores[b] - scores[a]), reasons = new Map();
  const added = (output, term) => output === undefined ? 0 : parts[output][term] - model.centres[term][output];
  terms.forEach(([name], term) => reasons.set(name, (reasons.get(name) ?? 0) + added(first, term) - added(second, term)));
  return {...OUTCOMES[family](scores, model, row), reasons: [...reasons].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))};
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// With the decimals that give `scale` so many digits.
function figures(value, digits, scale = value, signDisplay = "auto") {
  const decimals = Math.max(digits - 1 - Math.floor(Math.log10(Math.abs(scale) || 1)), 0);
  const options = decimals > 8 || Math.abs(value) > 1e12 ? {notation: "scientific"} : {minimumFractionDigits: decimals, maximumFractionDigits: decimals};
  return value.toLocaleString("en", {...options, signDisplay, useGrouping: "min2"}).replaceAll("-", "−");
}

const percent = share => share < 0.0005 ? "<0.1%" : share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;

function read(control, {levels, scale, missing}) {
  if (control.value === "") return null;
  if (levels) return levels[control.value];
  const value = control.valueAsNumber / (control.type === "date" ? 864e5 : scale);
  return missing.includes(value) ? null : value;
}

function setUpCalculator(form) {
  const model = JSON.parse(form.querySelector("script").textContent), controls = all("input, select", form);
  const list = form.querySelector(".outputs"), lines = [...list.children], places = model.fields.map(field => field.name);

  function warn(query, faulty) {
    const titles = model.fields.filter((field, index) => faulty(controls[index], field)).map(field => field.title);
    form.querySelector(query).hidden = !titles.length;
    form.querySelector(`${query} b`).textContent = titles.join(", ");
    return titles.length;
  }

  function showOutputs({prediction, chances = [], survival = []}) {
    const filled = (line, value, text) => (line.lastChild.replaceChildren(element("data", {value}, text)), line);
    const likeliest = [...chances.keys()].sort((a, b) => chances[b] - chances[a]).slice(0, 4);
    list.replaceChildren(
      ...survival.map((chance, index) => filled(lines[index], 1 - chance, percent(1 - chance))),
      filled(lines.at(-1), prediction, chances.length ? prediction : survival.length ? figures(prediction, 3, 1) : figures(prediction, 4)),
      ...(chances.length === 2 ? [1] : likeliest).map(index => {
        const title = list.dataset.chance.replace("{}", () => model.classes[index]);
        return filled(element("div", {}, element("dt", {}, title), element("dd", {})), chances[index], percent(chances[index]));
      }),
    );
  }

  function reason([name, size], largest) {
    const control = controls[places.indexOf(name)], bar = element("span", {className: size < 0 ? "lowers" : "raises"});
    const value = control.selectedOptions?.[0].text ?? (control.value || control.placeholder);
    bar.style.setProperty("--share", `${50 * Math.abs(size) / largest}%`);
    const label = element("span", {}, `${model.fields[places.indexOf(name)].title} `, element("small", {}, value));
    return element("li", {}, label, bar, element("data", {value: size}, figures(size, 2, largest, "exceptZero")));
  }

  function update() {
    const row = new Map(places.map((name, index) => [name, read(controls[index], model.fields[index])]));
    const lacksExposure = ({name}) => name === model.exposure && (row.get(name) ?? -1) < 0;
    const unreadable = warn(".unreadable", (control, field) => control.validity.badInput || lacksExposure(field));
    warn(".beyond", ({validity}, {name}) => row.get(name) !== null && (validity.rangeUnderflow || validity.rangeOverflow));
    const found = predict(model, row), reasons = unreadable ? [] : found.reasons.filter(([, size]) => Math.abs(size) > 1e-12);
    unreadable ? list.replaceChildren() : showOutputs(found);
    form.querySelector(".reasons").replaceChildren(...reasons.slice(0, 5).map(own => reason(own, Math.abs(reasons[0][1]))));
  }

  form.addEventListener("input", () => (form.classList.add("used"), update()));
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", event => event.preventDefault());
  form.querySelector(".clear").addEventListener("click", () => (controls.forEach(control => control.value = ""), update()));
  form.hidden = false;
  update();
}

all("#calculator").forEach(setUpCalculator);
