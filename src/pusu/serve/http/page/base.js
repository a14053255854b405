// What every section needs: building elements, calling the API, and showing a comment with its evidence.
// Users' text reaches the page only as text nodes; the page's policy forbids parsing strings as HTML.

const TOKEN_KEY = "pusu-token";
const state = { token: localStorage.getItem(TOKEN_KEY), status: null };
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function percent(share) {
  if (share > 0.9999) return ">99.99%"; // never rounded up to certainty
  return `${+(share * 100).toFixed(share > 0.999 ? 2 : share > 0.99 || share < 0.01 ? 1 : 0)}%`;
}

function ago(time) {
  const seconds = Math.max(0, Date.now() / 1000 - time);
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, n]) => seconds >= n) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit) : "just now";
}

async function api(method, path, body) {
  let response;
  try {
    // The path is relative, so that the page also works under a reverse proxy's prefix.
    response = await fetch(`v1/${path}`, {
      method,
      headers: { Authorization: `Bearer ${state.token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new Error("pusu cannot be reached.");
  }
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (response.ok) return answer;
  if (response.status === 401 || response.status === 403) signOut("That is not the moderator's token.");
  throw Object.assign(new Error(answer.error), { status: response.status });
}

let toastTimer;
function toast(className, ...content) {
  Object.assign(byId("toast"), { className, hidden: false }).replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 8000);
}

// Steps run one after another, so that a fast "reject, undo" reaches the server in that order.
let lastStep = Promise.resolve();
function inTurn(step) {
  lastStep = lastStep.then(step).catch((error) => toast("error", error.message));
}

function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}

// Han characters take Japanese shapes on many systems unless their language is given.
function language(text) {
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text)) return "ja";
  return /\p{sc=Han}/u.test(text) ? "zh-Hans" : "";
}

const usersText = (value) => el("bdi", { lang: language(String(value)) }, String(value));
const tone = (label) => (state.status.bad_labels.includes(label) ? "bad" : "good");
const bar = (value, className = "") => el("progress", { max: 1, value, className });
const keyed = (name, key) => [name, " ", el("kbd", { ariaHidden: "true" }, key)];

// Phones draw no scroll bar, so a link below a screenful of blank lines would be approved unseen.
const clipping = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) clipping.unobserve(target);
    target.classList.toggle("clipped", target.scrollHeight > target.clientHeight + 8);
  }
});

// The text with listed phrases boxed, and other words tinted by the label that they speak for.
function markedText(text, { highlights, phrases }) {
  const strongest = highlights.reduce((most, { weight }) => Math.max(most, Math.abs(weight)), 0.5);
  const words = highlights
    .filter((word) => Math.abs(word.weight) >= strongest * 0.3)
    .filter((word) => !phrases.some((phrase) => word.start < phrase.end && phrase.start < word.end));
  const characters = Array.from(text); // spans count code points, which JavaScript's strings do not
  const paragraph = el("p", { className: "text", lang: language(text) });
  let done = 0;
  for (const { start, end, weight, label, list } of [...phrases, ...words].sort((a, b) => a.start - b.start)) {
    if (start < done) continue;
    const mark = el("mark", {}, characters.slice(start, end).join(""));
    mark.className = list ? `phrase ${list}` : tone(label);
    mark.title = list ? `On the ${list} list` : `${Math.abs(weight).toFixed(2)} for ${label}`;
    if (!list) mark.style.setProperty("--strength", Math.abs(weight) / strongest);
    paragraph.append(characters.slice(done, start).join(""), mark);
    done = end;
  }
  paragraph.append(characters.slice(done).join(""));
  clipping.observe(paragraph);
  return paragraph;
}

function riskGauge({ risk }) {
  if (risk === null) return null;
  const { bad_labels: bad } = state.status;
  const className = `risk ${risk > 0.7 ? "bad" : risk < 0.3 ? "good" : "review"}`;
  const words = el("span", {}, `${percent(risk)} `, bad.length === 1 ? usersText(bad[0]) : "bad");
  return el("span", { className }, bar(risk), words);
}
