// What the pages need beyond htmx. The content security policy allows no inline handler, so elements ask by data attributes.
"use strict";

const $ = (selector) => document.querySelector(selector);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

let toastTimer;
function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 5000);
}

on("click", "[data-copy]", async (button) => {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    toast("Copied.");
  } catch {
    // There is no clipboard over plain HTTP.
    getSelection().selectAllChildren(code);
    toast("It is selected: copy it with your keyboard.");
  }
});

on("click", "[data-add]", (button) => {
  const template = button.previousElementSibling;
  const id = "n" + crypto.getRandomValues(new Uint32Array(1))[0];
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll(template.dataset.id, id));
  template.previousElementSibling.querySelector("input:not([type=hidden]), select, textarea, button").focus();
});

on("click", "[data-remove]", (button) => {
  const row = button.parentElement;
  row.parentElement.querySelector(":scope > [data-add]").focus();
  row.remove();
});

// An input would drop the line ends of a pasted key or script.
on("paste", "input[data-grows]", (input, event) => {
  const text = event.clipboardData.getData("text");
  if (!text.trim().includes("\n")) return;
  event.preventDefault();
  const area = document.createElement("textarea");
  for (const { name, value } of input.attributes) area.setAttribute(name, value);
  area.classList.toggle("secret", input.type === "password");
  area.rows = 5;
  area.value = input.value.slice(0, input.selectionStart) + text + input.value.slice(input.selectionEnd);
  input.replaceWith(area);
  area.focus();
});

on("input", "[data-filter]", (input) => {
  const wanted = input.value.trim().toLowerCase();
  for (const element of document.querySelectorAll(input.dataset.filter)) {
    element.hidden = !element.textContent.toLowerCase().includes(wanted);
  }
});

on("keydown", "[data-filter]", (_, event) => event.key === "Enter" && event.preventDefault());

// The server takes a form once, however often it is sent.
on("submit", "form[data-confirm]", (form, event) => confirm(form.dataset.confirm) || event.preventDefault());

// A search, and an order's workspace, belong in the address.
function keepInAddress(name, value) {
  const keep = (url) => (value ? url.searchParams.set(name, value) : url.searchParams.delete(name), url.href);
  history.replaceState(null, "", keep(new URL(location)));
  if (name === "workspace") for (const link of document.querySelectorAll(".trail a")) link.href = keep(new URL(link.href));
}
on("input", "[data-in-address] input", (input) => keepInAddress(input.name, input.value));
on("change", "#form #workspace", (select) => {
  keepInAddress("workspace", select.value);
  $("#chosen")?.replaceChildren(select.value);
});

// What is typed is kept in this tab, but for secrets. It comes back after Back, a reload, a new sign-in, or a live page's change.
const forms = () => [...document.querySelectorAll("main form[method=post]:not([data-no-draft])")];
const isTyped = (control) => control.name && !control.matches("[type=hidden], [type=file], button, fieldset");
const isSecret = (control) => control.matches("[type=password], .secret, [data-no-draft]");
const draftKey = (form) => ["draft", form.getAttribute("action"), form.id || [...form.elements].find(isTyped)?.name].join(" ");
const entriesOf = (form) => [...new FormData(form)].filter(([, value]) => typeof value === "string");

function saveDraft(form) {
  if (!forms().includes(form)) return;
  const secrets = [...form.elements].filter(isSecret).map((control) => control.name);
  sessionStorage.setItem(draftKey(form), JSON.stringify(entriesOf(form).filter(([name]) => !secrets.includes(name))));
}
for (const type of ["input", "change"]) on(type, "form", saveDraft);
on("click", "[data-add], [data-remove]", () => saveDraft($("#form")));
on("click", "[data-resumes]", () => sessionStorage.setItem("resume", "1"));

function restoreDraft(form) {
  const saved = sessionStorage.getItem(draftKey(form));
  if (!saved) return;
  const draft = new URLSearchParams(JSON.parse(saved));
  for (const control of [...form.elements].filter((control) => isTyped(control) && !isSecret(control))) {
    if (control.type === "checkbox") control.checked = draft.getAll(control.name).includes(control.value);
    else if (draft.has(control.name)) control.value = draft.get(control.name);
  }
  for (const name of ["revision", "shown"]) if (draft.has(name)) form.elements[name].value = draft.get(name);
  if (form.querySelector("#redrawn")) redraw(Object.fromEntries([...draft.keys()].map((name) => [name, draft.getAll(name)])));
}

// redraw has the server draw an item's fields anew, with these values in place of the form's.
function redraw(values) {
  const target = $("#redrawn");
  htmx.ajax("POST", target.dataset.redraw, { source: $("#form"), target, select: "#redrawn", swap: "outerHTML", values });
}

function resumeOrForget() {
  const resumes = sessionStorage.getItem("resume") || performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if ($("#sign-in")) return sessionStorage.setItem("resume", "1");
  sessionStorage.removeItem("resume");
  for (const form of forms()) {
    if ($("#problem")) saveDraft(form);
    else if (resumes) restoreDraft(form);
    else sessionStorage.removeItem(draftKey(form));
  }
}

const wordsOf = (part) => [...part.querySelectorAll(":not(time, #outputs *, :has(*))")].map((leaf) => leaf.textContent).join() + part.querySelector("#outputs")?.dataset.of;
let liveWords = $("#live") && wordsOf($("#live"));
let revealed, postedForRedraw;

document.addEventListener("htmx:beforeRequest", (event) => {
  const { target } = event.detail;
  if (target.id === "live" && document.hidden) event.preventDefault();
  if (target.id === "redrawn") postedForRedraw = JSON.stringify(entriesOf($("#form")));
});

document.addEventListener("htmx:beforeSwap", (event) => {
  const { target, serverResponse } = event.detail;
  if (target.id === "redrawn") {
    const isBehind = postedForRedraw !== JSON.stringify(entriesOf($("#form"))); // it lacks what was typed meanwhile
    event.detail.shouldSwap = !isBehind && serverResponse.includes('id="redrawn"');
    if (isBehind) setTimeout(redraw);
  }
  if (target.id === "live" && event.detail.shouldSwap) {
    const fresh = new DOMParser().parseFromString(serverResponse, "text/html").querySelector("#live");
    const words = fresh && wordsOf(fresh);
    event.detail.shouldSwap = Boolean(fresh) && (words !== liveWords || !fresh.hasAttribute("hx-get"));
    liveWords = words;
    revealed = $("#outputs[data-revealed]");
  }
});

document.addEventListener("htmx:afterSwap", (event) => {
  const { target } = event.detail;
  if (target.id === "outputs") target.dataset.revealed = "";
  if (target.id !== "live" && target.id !== "run") return;
  if (revealed && $("#live").querySelector("#follow")) $("#outputs")?.replaceWith(revealed); // outputs change only with a run's end
  forms().forEach(restoreDraft);
});

document.addEventListener("htmx:responseError", (event) => {
  const page = new DOMParser().parseFromString(event.detail.xhr.responseText, "text/html");
  toast(page.querySelector("#problem")?.textContent ?? "The server failed. Try again.");
});
document.addEventListener("htmx:sendError", () => toast("The server is out of reach."));

// A fold that the person has opened or closed stays so when its part of the page is fetched anew.
const folds = new Map();
on("click", "details[id] > summary", (summary) => folds.set(summary.parentElement.id, !summary.parentElement.open));

let stream;
function follow() {
  for (const [id, open] of folds) document.getElementById(id)?.toggleAttribute("open", open);
  const run = $("#run"), log = $("#log");
  if (!run || run.followed) return;
  run.followed = true;
  log.scrollTop = log.scrollHeight;
  stream?.close();
  if (!run.dataset.stream || document.hidden) return; // browsers allow a host few connections

  const refetch = () => {
    stream.close();
    const again = () => run.isConnected && setTimeout(refetch, 3000);
    htmx.ajax("GET", run.dataset.page, { target: run, select: "#run", swap: "outerHTML" }).then(again, again);
  };
  stream = new EventSource(run.dataset.stream);
  stream.addEventListener("stale", refetch);
  stream.addEventListener("error", () => stream.readyState === EventSource.CLOSED && setTimeout(refetch, 3000));
  stream.addEventListener("lines", (event) => {
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    for (const piece of [...document.createRange().createContextualFragment(JSON.parse(event.data)).children]) {
      if (piece.id) document.getElementById(piece.id)?.replaceWith(piece);
      else log.append(piece);
    }
    if (atEnd) log.scrollTop = log.scrollHeight;
  });
}

document.addEventListener("visibilitychange", () => {
  const run = $("#run[data-stream]");
  stream?.close();
  if (run && !document.hidden) htmx.ajax("GET", run.dataset.page, { target: run, select: "#run", swap: "outerHTML" });
});
document.addEventListener("htmx:afterSwap", follow);
follow();
resumeOrForget();
($("[aria-invalid]") ?? $("#problem"))?.focus();
