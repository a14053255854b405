// The sections other than the trays: phrase lists, the box to try a text, lessons and status.

const MAX_BATCH = 1000; // the most phrases that the API takes at once
const LISTS = {
  block: ["Block", "A comment with one of these is blocked."],
  review: ["Review", "A comment with one of these waits for you."],
  allow: ["Allow", "A comment with one of these passes, whatever the model thinks. Anyone who learns one can use it."],
};

const phrasesView = {
  async open() {
    byId("lists").replaceChildren(...Object.keys(LISTS).map((list) => this.card(list)));
    this.show(await api("GET", "phrases"));
  },

  card(list) {
    const [title, hint] = LISTS[list];
    const box = el("textarea", { rows: 1, placeholder: "One phrase a line", ariaLabel: `Phrases to ${list}` });
    const form = el("form", {}, box, el("button", {}, "Add"));
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      const phrases = box.value.split("\n").filter((line) => line.trim());
      inTurn(async () => {
        while (phrases.length > 0) this.show(await api("POST", "phrases", { list, phrases: phrases.splice(0, MAX_BATCH) }));
        box.value = "";
      });
    };
    const heading = el("div", {}, el("h3", {}, title), el("p", { className: "hint" }, hint));
    return el("div", { className: `card stack ${list}` }, heading, el("ul", { id: `${list}-list`, className: "chips" }), form);
  },

  show({ phrases }) {
    for (const list of Object.keys(LISTS)) byId(`${list}-list`).replaceChildren();
    for (const { number, phrase, list } of phrases) {
      const onclick = () => inTurn(async () => this.show(await api("DELETE", `phrases/${number}`)));
      const remove = el("button", { className: "quiet", ariaLabel: `Remove ${phrase}`, onclick }, "×");
      byId(`${list}-list`).append(el("li", { className: "tag" }, usersText(phrase), remove));
    }
  },
};

function bars(title, rows) {
  const cells = rows.flatMap(([name, share, label, figure]) => [usersText(name), bar(share, tone(label)), el("span", {}, figure)]);
  return rows.length > 0 && el("div", { className: "card stack" }, el("h3", {}, title), el("div", { className: "bars" }, ...cells));
}

const tryView = {
  async open() {
    byId("try-text").focus();
    const text = byId("try-text").value;
    const result = text.trim() ? this.result(text, await api("POST", "explain", { text })) : [];
    byId("try-result").replaceChildren(...result.filter(Boolean));
  },

  result(text, explanation) {
    const { verdict, against, evidence, unknown, phrases } = explanation;
    const early = !state.status.trust.trusted && phrases.length === 0;
    const action = early ? "review" : verdict.action;
    const reason = early ? "the filter is still learning" : verdict.reason;
    const tag = action && el("span", { className: `tag ${action}` }, action);
    const meta = el("p", { className: "meta" }, tag, riskGauge(verdict), reason && usersText(reason));
    const unseen = unknown.length > 0 && el("p", { className: "hint" }, "Never seen: ", usersText(unknown.join(", ")));
    const rows = evidence.slice(0, 10).map(({ feature, weight }) => {
      const label = weight > 0 ? verdict.label : against;
      return [feature, Math.abs(weight / evidence[0].weight) || 0, label, `${Math.abs(weight).toFixed(2)} for ${label}`];
    });
    return [el("div", { className: "card stack" }, markedText(text, explanation), meta, unseen), bars("Strongest evidence", rows)];
  },
};
byId("try-text").oninput = debounced(() => inTurn(() => tryView.open()));

const lessonsView = {
  async open(offset = 0) {
    const search = byId("lessons-search").value.trim();
    const { lessons, more } = await api("GET", `lessons?${new URLSearchParams({ search, offset })}`);
    byId("lessons")[offset ? "append" : "replaceChildren"](...lessons.map((lesson) => this.row(lesson)));
    byId("lessons-empty").hidden = byId("lessons").children.length > 0;
    byId("lessons-more").hidden = !more;
  },

  row({ id, label, text, time }) {
    const path = `lessons/${encodeURIComponent(id)}`;
    const labels = [...new Set([...state.status.good_labels, ...state.status.bad_labels, label])];
    const options = labels.map((name) => el("option", { selected: name === label }, String(name)));
    const select = el("select", { className: tone(label), ariaLabel: "Label" }, ...options);
    select.onchange = () =>
      inTurn(async () => {
        try {
          ({ label } = await api("PATCH", path, { label: labels[select.selectedIndex] }));
        } finally {
          Object.assign(select, { className: tone(label), selectedIndex: labels.indexOf(label) });
        }
        toast("", el("span", {}, "Relabelled as ", usersText(label)));
        await refreshStatus();
      });
    const forget = el("button", { className: "quiet" }, "Forget");
    forget.onclick = () =>
      confirm(`Forget this lesson and erase its text?\n\n${start(text)}`) &&
      inTurn(async () => {
        await api("DELETE", path);
        row.remove();
        toast("", "Forgotten.");
        await refreshStatus();
      });
    const row = el(
      "li",
      {},
      el("p", { className: "text", lang: language(text) }, text),
      el("p", { className: "meta" }, el("span", {}, usersText(start(id)), ` · ${ago(time)}`)),
      el("div", { className: "actions" }, select, forget),
    );
    return row;
  },
};
byId("lessons-search").oninput = debounced(() => inTurn(() => lessonsView.open()));
byId("lessons-more").onclick = () => inTurn(() => lessonsView.open(byId("lessons").children.length));

const statusView = {
  open() {
    const { examples, features, labels, accuracy, accuracy_interval, block_above, review_above, trust, notes } = state.status;
    const figure = (name, value, hint) =>
      el("div", { className: "card" }, name, el("strong", {}, value), el("p", { className: "hint" }, hint));
    const share = (name, value, hint) => (value === null ? figure(name, "–", "too few lessons") : figure(name, percent(value), hint));
    const figures = el(
      "div",
      { className: "figures" },
      figure("Lessons", number(examples), `${number(features)} features`),
      share("Expected accuracy", accuracy, `probably ${accuracy_interval?.map(percent).join(" to ")}`),
      share("Blocks above", block_above, "chance of being bad"),
      share("Reviews above", review_above, "and whenever it is unsure"),
    );
    const standing = el(
      "div",
      { className: `card stack ${trust.trusted ? "good" : "review"}` },
      el("h3", {}, trust.trusted ? "Trusted" : "Still learning"),
      el("p", {}, trust.message),
      bar(trust.progress),
    );
    const rows = [...state.status.good_labels, ...state.status.bad_labels].map((label) => {
      const count = Object.hasOwn(labels, label) ? labels[label] : 0;
      return [label, count / (examples || 1), label, number(count)];
    });
    const caveat = "Accuracy is measured on the lessons. Those from the queue are hard cases, so it may be higher on all comments.";
    const remarks = (accuracy === null ? notes : [caveat, ...notes]).map((note) => el("p", { className: "notice" }, note));
    byId("status-body").replaceChildren(standing, figures, bars("Lessons by label", rows), ...remarks);
  },
};
