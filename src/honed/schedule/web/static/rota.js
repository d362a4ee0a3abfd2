// The rota works without this file. It opens small forms over the page, moves through the grid by
// arrow keys, finds a name, copies messages, shows only the fields that a rule needs, and keeps the
// manager's place.
const dialog = document.body.appendChild(document.createElement("dialog"));
dialog.setAttribute("aria-labelledby", "sheet-title");

const shown = document.querySelector("[data-screen]")?.dataset.screen;
let opener;

async function openSheet(link) {
  if (!dialog.open) opener = link;
  try {
    const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
    const sheet = page.querySelector(".sheet");
    dialog.replaceChildren(sheet.cloneNode(true));
  } catch {
    return location.assign(link.href);
  }
  for (const form of dialog.querySelectorAll("form")) form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "back", value: shown }));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.querySelector("#sheet-title").focus();
  prepare(dialog);
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy), label = button.firstChild.textContent;
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS or on this computer.
  const done = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  button.firstChild.textContent = done || document.execCommand("copy") ? "Copied" : "Copy it by hand";
  setTimeout(() => (button.firstChild.textContent = label), 2000);
}

document.addEventListener("click", (event) => {
  const { target } = event, link = target.closest("a[data-sheet]");
  if (link && !event.metaKey && !event.ctrlKey && !document.querySelector("main .sheet")) {
    event.preventDefault();
    openSheet(link);
  } else if (target === dialog || (dialog.open && target.closest(".close"))) {
    event.preventDefault();
    dialog.close();
  } else if (target.dataset.copy) copy(target);
  else if (target.closest(".dismiss")) target.closest(".toast").remove();
});

// A grid is one stop for the Tab key.
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
for (const grid of document.querySelectorAll(".grid")) {
  const links = [...grid.querySelectorAll("td a")];
  const stopAt = (link) => links.forEach((other) => (other.tabIndex = other === link ? 0 : -1));
  stopAt(links[0]);
  grid.addEventListener("focusin", ({ target }) => links.includes(target) && stopAt(target));
  grid.addEventListener("keydown", (event) => {
    const step = STEPS[event.key], cell = event.target.closest("td");
    if (!step || !cell) return;
    event.preventDefault();
    const rows = [...grid.rows].filter((row) => !row.hidden);
    rows[rows.indexOf(cell.parentNode) + step[0]]?.cells[cell.cellIndex + step[1]]?.querySelector("a")?.focus();
  });
}

for (const finder of document.querySelectorAll(".finder")) {
  finder.hidden = false;
  finder.addEventListener("input", () => {
    const wanted = finder.value.trim().toLowerCase();
    for (const row of document.querySelectorAll("[data-person]")) row.hidden = !row.dataset.person.toLowerCase().includes(wanted);
  });
}

// `data-when="measure: hours days"` shows a part only while that field has one of those values.
function showWhatApplies(form) {
  for (const part of form.querySelectorAll("[data-when]")) {
    const [field, values] = part.dataset.when.split(": ");
    part.hidden = !values.split(" ").includes(form.elements[field].value);
  }
  for (const field of form.querySelectorAll("[data-when] :is(input, select)")) field.disabled = !!field.closest("[hidden]");
}

let asked = 0;
async function tellBack(form) {
  const output = form.querySelector("output[data-from]");
  if (!output || form.closest("details:not([open])")) return;
  const turn = ++asked;
  const response = await fetch(output.dataset.from, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const text = await response.text();
  if (turn !== asked || response.status > 400) return;
  output.textContent = response.ok ? `${text}.` : text;
  output.className = response.ok ? "told" : "told muted";
}

function prepare(root) {
  for (const form of root.querySelectorAll("form:has([data-when], output)")) showWhatApplies(form), tellBack(form);
}

document.addEventListener("input", ({ target: { form, dataset } }) => {
  if (form) showWhatApplies(form), tellBack(form);
  if (dataset.clears) for (const field of form.querySelectorAll(`[name^="${dataset.clears}"]`)) field.value = "";
});
document.addEventListener("toggle", ({ target }) => {
  if (!target.open) return;
  prepare(target);
  if (target.name === "way") target.scrollIntoView({ block: "nearest" });
}, true);
prepare(document);

const zone = document.querySelector("select[data-own-zone]"), own = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.options].some((option) => option.value === own)) zone.value = own;

// A first guess, by the time zone, which the manager sees and can change.
const CURRENCIES = [[/London/, "£"], [/Stockholm|Oslo|Copenhagen/, "kr"], [/Zurich/, "CHF"], [/Warsaw/, "zł"], [/Moscow/, "₽"],
  [/Dublin|Paris|Berlin|Madrid|Rome|Lisbon|Amsterdam|Brussels|Vienna|Helsinki|Athens/, "€"],
  [/New_York|Chicago|Denver|Los_Angeles|Toronto|Vancouver|Australia|Auckland/, "$"]];
function guessCurrency() {
  for (const field of document.querySelectorAll("[name=currency]")) field.value = CURRENCIES.find(([places]) => places.test(zone.value))?.[1] ?? "";
}
if (zone) guessCurrency(), zone.addEventListener("change", guessCurrency);

// After a form, the same screen comes back with the same row at the same height.
const finder = document.querySelector(".finder"), here = `${location.pathname} ${shown}`;
document.addEventListener("submit", () => {
  const row = dialog.open && opener.id ? opener : null;
  sessionStorage.place = JSON.stringify({ here, y: scrollY, id: row?.id, top: row?.getBoundingClientRect().top, found: finder?.value });
});
const place = JSON.parse(sessionStorage.place ?? "{}");
delete sessionStorage.place;
if (place.here === here && !document.querySelector("[role=alert]")) {
  if (place.found) (finder.value = place.found), finder.dispatchEvent(new Event("input"));
  const row = document.getElementById(place.id), back = () => scrollTo(0, row ? scrollY + row.getBoundingClientRect().top - place.top : place.y);
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
  row?.focus({ preventScroll: true });
  back(), addEventListener("load", () => requestAnimationFrame(back));
} else if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView({ block: "center" });
