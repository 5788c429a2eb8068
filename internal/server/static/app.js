// What every page does: it keeps the session's token, turns forms into calls of the API, and words times.
// No text from the server is ever parsed here as HTML, but for the server's own pages.
"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const handed = $("meta[name=herma-token]");
if (handed) {
  localStorage.token = handed.content;
  handed.remove();
  history.replaceState(null, "", "/");
}

// send calls the server, and throws what a person should be told.
async function send(address, options = {}) {
  const headers = localStorage.token ? { Authorization: `Bearer ${localStorage.token}` } : {};
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.error ?? `The server answered ${response.status}.`), { status: response.status });
}

async function fetchPage(address) {
  const page = new DOMParser().parseFromString(await (await send(address)).text(), "text/html");
  wordTimes(page);
  return page;
}

function toast(message) {
  const place = $("#toast");
  place.textContent = message;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (place.textContent = ""), 3000 + 60 * message.length);
}

function complain(place, message) {
  $(":scope > .error", place)?.remove();
  if (message) place.append(Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: message }));
}

function bodyOf(form, button) {
  const fields = $$("input[name], textarea[name]", form).concat(button?.name ? [button] : []);
  return JSON.stringify(Object.fromEntries(fields.map((field) => [field.name, "json" in field.dataset ? JSON.parse(field.value) : field.value])));
}

function conclude(form, reply) {
  if (reply.token) {
    Object.assign($("output", form), { textContent: reply.token, hidden: false });
    toast("Copy the token now. It is not shown again.");
  } else if ("answer" in form.dataset) {
    toast(reply.message);
    form.dispatchEvent(new Event("answered", { bubbles: true }));
  } else {
    sessionStorage.message = reply.message;
    if (form.dataset.next) location.assign(form.dataset.next);
    else location.reload();
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  complain(form, "");
  try {
    conclude(form, await (await send(form.action, { method: "POST", body: bodyOf(form, event.submitter) })).json());
  } catch (error) {
    complain(form, error.message);
  }
  form.ariaBusy = null;
});

const formats = {
  moment: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }),
  hour: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }),
  left: {
    format(date) {
      const seconds = Math.max(0, Math.round((date - Date.now()) / 1000));
      return `· ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
    },
  },
  ago: {
    words: new Intl.RelativeTimeFormat("en", { style: "short" }),
    format(date) {
      const seconds = (date - Date.now()) / 1000;
      const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => Math.abs(seconds) >= length) ?? [];
      return unit ? this.words.format(Math.trunc(seconds / length), unit) : "just now";
    },
  },
};

function wordTimes(within) {
  for (const time of $$("time", within)) {
    const text = formats[time.dataset.style].format(new Date(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}

// showOlder adds the log's next page, and goes on while a search has not filled one.
async function showOlder(link) {
  const wanted = $$("#records > li").length + 50;
  try {
    do {
      link.ariaBusy = "true";
      const page = await fetchPage(link.href);
      $("#records").append(...$$("#records > li", page));
      $("#older").replaceWith($("#older", page));
      link = $("[data-more='by itself']");
    } while (link && $$("#records > li").length < wanted);
  } catch (error) {
    link.ariaBusy = null;
    complain($("#older"), error.message);
  }
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-more]");
  if (!link) return;
  event.preventDefault();
  const shown = $$("#records > li").length;
  if (!link.ariaBusy) await showOlder(link);
  $$("#records summary")[shown]?.focus({ preventScroll: true });
});

wordTimes(document);
setInterval(wordTimes, 1000, document);
for (const link of $$("[data-more='by itself']")) showOlder(link);
for (const place of $$("[data-load]")) {
  fetchPage(place.dataset.load).then((page) => place.replaceWith(page.getElementById(place.id)), (error) => complain(place, error.message));
}
if (sessionStorage.message) toast(sessionStorage.message);
sessionStorage.removeItem("message");
