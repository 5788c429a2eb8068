// The live inbox: the count and notifications on every page, and the list and its keys on its own.
"use strict";

const list = $("#requests");
const title = document.title;
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// One tab watches for all, since a browser opens only six connections to a server.
const tabs = new BroadcastChannel("herma");
let latest; // what this tab has last told the others, if it is the one
tabs.onmessage = ({ data }) => (data ? show(data) : latest && tabs.postMessage(latest));
tabs.postMessage(null);
navigator.locks.request("herma", watch);

function tell(news) {
  tabs.postMessage((latest = news));
  show(news);
}

async function watch() {
  for (;;) {
    try {
      const lines = (await send("/api/v1/watch", { method: "POST" })).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let text = "", piece; !(piece = await lines.read()).done; ) {
        const whole = (text + piece.value).split("\n");
        text = whole.pop();
        for (const news of whole.map((line) => JSON.parse(line))) {
          tell(news);
          notify(news);
        }
      }
    } catch (error) {
      tell({ fault: error.status === 401 ? "Signed out" : "Reconnecting" });
      await (error.status === 401 ? new Promise((resolve) => addEventListener("storage", resolve, { once: true })) : sleep(2000));
    }
  }
}

function notify({ newest, waiting }) {
  const created = newest ? Date.parse(newest.created) : 0;
  if (created <= Number(localStorage.notified ?? 0)) return;
  localStorage.notified = created;
  if (window.Notification?.permission !== "granted" || document.hasFocus()) return;
  const more = waiting > 1 ? ` (${waiting} are waiting)` : "";
  new Notification(`${newest.via} needs your approval`, { body: newest.title + more, tag: "herma", renotify: true }).onclick = () => {
    window.focus();
    if (!list) location.assign("/");
  };
}

function show({ fault, waiting }) {
  const [state, words] = [$("#connection"), fault ?? "Live"];
  if (state.textContent !== words) Object.assign(state, { textContent: words, className: fault ? "lost" : "live" });
  if (fault) return;
  Object.assign($("#waiting"), { textContent: waiting, hidden: !waiting });
  document.title = waiting ? `(${waiting}) ${title}` : title;
  if (list) refresh();
}

let [refreshing, stale] = [false, false];

// refresh keeps the cards that are there, with what has been typed in them, and adds new ones only at the end.
async function refresh() {
  if ((stale = refreshing)) return;
  refreshing = true;
  try {
    const page = await fetchPage(location.pathname + location.search);
    for (const card of cards()) {
      const fresh = page.getElementById(card.id);
      if (fresh) $(".clock", card).replaceWith($(".clock", fresh));
      else if (!$("form", card)?.ariaBusy) retire(card, "No longer waiting here", 1500);
    }
    const added = $$(".request", page).filter((card) => !document.getElementById(card.id));
    list.append(...added);
    if (added.length > 0) guard(added);
    if (added.length > 0 && !$("#toast").textContent) toast(added.length > 1 ? `${added.length} new requests.` : "A new request.");
    $("#more").replaceWith($("#more", page));
  } catch (error) {
    stale = error.status !== 401;
    await sleep(2000);
  }
  refreshing = false;
  if (stale) refresh();
}

const cards = () => $$(".request:not([inert])");
const steadyAt = new WeakMap();

// guard keeps a click or a key that was meant for one request from answering another that has just taken its place.
function guard(moved) {
  for (const card of moved) steadyAt.set(card, performance.now() + 500);
}

function retire(card, why, delay) {
  card.inert = true;
  card.dataset.over = why;
  setTimeout(() => {
    card.remove();
    guard(cards());
  }, delay);
}

function select(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const card = event.target.closest(".request");
  if (event.target.matches("input")) return event.key === "Escape" && select(card);
  const step = { j: 1, k: -1 }[event.key];
  if (step) return select(cards()[card ? cards().indexOf(card) + step : 0]);
  const control = card && $$("[aria-keyshortcuts]", card).find((control) => control.ariaKeyShortcuts === event.key);
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else if (control.value !== "deny" && $(".findings", card).getBoundingClientRect().top > innerHeight) {
    control.scrollIntoView({ block: "end" });
    toast("The command goes on below. Read it, and press the key again.");
  } else control.click();
}

if (list) {
  document.addEventListener("keydown", press);
  list.addEventListener("submit", (event) => {
    if (performance.now() < (steadyAt.get(event.target.closest(".request")) ?? 0)) {
      event.preventDefault();
      event.stopPropagation();
      toast("The list has just moved. Look again, and answer.");
    }
  });
  list.addEventListener("answered", (event) => {
    const card = event.target.closest(".request");
    const next = cards()[cards().indexOf(card) + 1];
    retire(card, "Answered", 250);
    guard(cards());
    setTimeout(select, 260, next);
  });
  const ask = $("#notify");
  ask.hidden = window.Notification?.permission !== "default";
  ask.onclick = async () => (ask.hidden = (await Notification.requestPermission()) !== "default");
  cards()[0]?.focus({ preventScroll: true });
}
