// Every form works without this file. It shows progress, and stops a form from being sent twice.
const busy = document.querySelector("#busy");
let clock, sending = false;

function showProgress(message) {
  const started = Date.now(), time = busy.querySelector("time");
  busy.querySelector("span").textContent = message;
  time.textContent = "";
  (document.querySelector("dialog[open]") ?? document.body).append(busy);
  busy.hidden = false;
  clock = setInterval(() => (time.textContent = `${Math.round((Date.now() - started) / 1000)} s`), 1000);
}

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.megabytes) return;
  const limit = target.dataset.megabytes, large = target.files[0]?.size > limit * 2 ** 20;
  target.setCustomValidity(large ? `A file may be up to ${limit} MB.` : "");
  target.reportValidity();
});

document.addEventListener("submit", (event) => {
  if (sending) return event.preventDefault();
  sending = event.target.method === "post";
  if (event.target.dataset.busy) showProgress(event.target.dataset.busy);
});

document.addEventListener("click", ({ target }) => "print" in target.dataset && print());
addEventListener("pageshow", () => {
  clearInterval(clock);
  busy.hidden = true;
  sending = false;
});
