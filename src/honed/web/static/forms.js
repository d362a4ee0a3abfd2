// Every form works without this file. It adds progress, and saves the grid as it is changed.
const busy = document.querySelector("#busy");
let clock, pending, saving, edits = 0;

function showProgress(message) {
  const started = Date.now(), time = busy.querySelector("time");
  busy.querySelector("span").textContent = message;
  time.textContent = "";
  busy.hidden = false;
  clock = setInterval(() => (time.textContent = `${Math.round((Date.now() - started) / 1000)} s`), 1000);
}

function showAlert(message) {
  document.querySelector(".alert")?.remove();
  const alert = Object.assign(document.createElement("p"), { className: "alert", role: "alert", textContent: message });
  document.querySelector("main").prepend(alert);
  alert.scrollIntoView({ block: "nearest" });
}

async function saveGrid() {
  const grid = document.querySelector("#grid"), sent = edits;
  const response = await fetch(grid.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(grid)) });
  const main = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!main) throw new Error(response.statusText);
  if (response.ok && edits !== sent) {
    grid.elements.revision.value = main.querySelector("#grid").elements.revision.value;
    return saveGrid();
  }
  const focused = document.activeElement.id, wish = document.querySelector("[name=text]").value;
  document.querySelector("main").replaceWith(main);
  main.querySelectorAll("[name=text]").forEach((field) => (field.value = wish));
  document.getElementById(focused)?.focus({ preventScroll: true });
  main.querySelector(".alert")?.scrollIntoView({ block: "nearest" });
}

function save() {
  clearTimeout(pending);
  pending = null;
  saving ??= saveGrid()
    .catch(() => showAlert("The server did not answer, so your last change is not saved. Change it again to retry."))
    .finally(() => (saving = null));
  return saving;
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.id === "grid") {
    edits += 1;
    clearTimeout(pending);
    if (!saving) pending = setTimeout(save, 300); // Arrow keys pass through several shifts.
  } else if (target.dataset.megabytes) {
    const limit = target.dataset.megabytes, large = target.files[0]?.size > limit * 2 ** 20;
    target.setCustomValidity(large ? `A file may be up to ${limit} MB.` : "");
    target.reportValidity();
  }
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!busy.hidden) return event.preventDefault();
  if (form.dataset.busy) showProgress(form.dataset.busy);
  if (!(pending || saving)) return;
  // The grid's last change goes first, and this form follows with the revision that it made.
  event.preventDefault();
  await save();
  if (document.querySelector(".alert")) return stopProgress();
  if (form.elements.revision) form.elements.revision.value = document.querySelector("#grid").elements.revision.value;
  form.hidden = true;
  document.body.append(form);
  form.submit();
});

function stopProgress() {
  clearInterval(clock);
  busy.hidden = true;
}

document.addEventListener("click", ({ target }) => "print" in target.dataset && print());
addEventListener("pageshow", stopProgress);
addEventListener("beforeunload", (event) => (pending || saving) && event.preventDefault());
