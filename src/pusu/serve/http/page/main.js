// Signing in, moving between sections, the keyboard, and keeping the page fresh.

const POLL_MILLISECONDS = 10000;
const views = {
  queue: new Tray("queue", { name: "Approve", done: "Approved" }, { name: "Reject", done: "Rejected" }),
  blocks: new Tray("blocks", { name: "Restore", done: "Restored" }, { name: "Confirm", done: "Confirmed" }),
  phrases: phrasesView,
  try: tryView,
  lessons: lessonsView,
  status: statusView,
};
const viewName = () => Object.keys(views).find((name) => `#${name}` === location.hash) ?? "queue";

async function refreshStatus() {
  state.status = await api("GET", "status");
  const { queue, examples, trust } = state.status;
  const counts = { queue: queue.waiting + queue.past, blocks: queue.blocked, lessons: examples };
  for (const [name, count] of Object.entries(counts)) byId(`${name}-count`).textContent = count ? number(count) : "";
  const past = queue.past ? ` · ${number(queue.past)} past, the most useful first` : "";
  byId("queue-summary").textContent = `${number(queue.waiting)} waiting${past}`;
  byId("learning").hidden = trust.trusted;
  byId("learning-text").textContent = trust.message;
  byId("learning-progress").value = trust.progress;
  document.title = queue.waiting ? `(${number(queue.waiting)}) pusu` : "pusu";
}

async function showView() {
  await refreshStatus();
  localStorage.setItem(TOKEN_KEY, state.token);
  byId("sign-in").hidden = true;
  byId("app").hidden = false;
  const current = viewName();
  undoable.length = 0; // undo must not act on a comment that is out of sight
  byId("toast").hidden = true;
  for (const name of Object.keys(views)) byId(`${name}-view`).hidden = name !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${current}` ? "page" : null;
  await views[current].open();
}

function signIn(token) {
  state.token = token;
  showView().catch((error) => {
    if (!byId("app").hidden) toast("error", error.message);
    else if (state.token) askForToken(error.message);
  });
}

function askForToken(message) {
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  byId("sign-in-error").textContent = message;
  byId("token").select();
}

function signOut(message) {
  state.token = null;
  localStorage.removeItem(TOKEN_KEY);
  askForToken(message);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  if (/^[!-~]+$/.test(token)) signIn(token);
  else askForToken("That is not the moderator's token.");
};
byId("sign-out").onclick = () => {
  signOut("");
  location.reload(); // takes the comments off the page
};
addEventListener("hashchange", () => state.token && inTurn(showView));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (typing || byId("app").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.repeat && !/^(j|k|arrow.*)$/.test(key)) return; // a key held down must not decide the whole queue
  if (views[viewName()].press?.(key)) event.preventDefault();
});

setInterval(() => {
  if (byId("app").hidden) return;
  inTurn(async () => {
    await refreshStatus();
    if (!document.hidden) await views[viewName()].refresh?.();
  });
}, POLL_MILLISECONDS);

if (state.token) signIn(state.token);
else askForToken("");
