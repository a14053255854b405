// The lists that overrule the model, and the dialog about one author, which adds to them.

const MAX_BATCH = 1000; // the most entries that the API takes at once
const ENTRIES_SHOWN = 300;
const LIST_HINTS = {
  block: t("A comment with one of these is blocked."),
  review: t("A comment with one of these waits for you."),
  allow: t("A trusted writer passes. An allowed phrase only excuses a listed one that lies inside it."),
};
const KIND_NAMES = { phrase: t("Phrase"), ...FIELD_NAMES, sender: t("Mail sender") };

const listsView = {
  undoStack: new UndoStack(),
  read: latestOnly(),
  entries: [],
  removing: new Set(),
  removedAt: -Infinity,

  open() {
    fill(byId("list-cards"), ...Object.keys(LIST_NAMES).map((list) => this.card(list)));
    return this.refresh();
  },

  async refresh() {
    const answer = await this.read("GET", "phrases");
    if (answer) this.entries = [...answer.phrases, ...answer.people];
    this.draw();
  },

  card(list) {
    const kinds = state.status.job === "mail" ? ["phrase", "sender"] : ["phrase", ...Object.keys(FIELD_NAMES)];
    const kind = el(
      "select",
      { ariaLabel: t("Kind of entry") },
      ...kinds.map((value) => el("option", { value }, KIND_NAMES[value])),
    );
    const box = el("textarea", {
      rows: 1,
      placeholder: t("One on each line"),
      ariaLabel: t("Add to “{list}”", { list: LIST_NAMES[list] }),
    });
    const form = el("form", {}, kind, box, el("button", {}, t("Add")));
    box.oninput = () => this.draw();
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      form.requestSubmit();
    };
    form.onsubmit = async (event) => {
      event.preventDefault();
      const typed = box.value;
      const values = typed.split("\n").filter((line) => line.trim());
      if (values.length > 0 && (await addToList(list, kind.value, values)) && box.value === typed) box.value = "";
      await this.refresh().catch(complain);
    };
    const heading = el("div", {}, el("h3", {}, LIST_NAMES[list]), hint(LIST_HINTS[list]));
    return el(
      "div",
      { id: `${list}-list`, className: `card stack ${list}` },
      heading,
      el("ul", { className: "chips" }),
      form,
    );
  },

  // A long list shows its newest entries, and what is typed in its box narrows it.
  draw() {
    for (const list of Object.keys(LIST_NAMES)) {
      const card = byId(`${list}-list`);
      let entries = this.entries.filter((entry) => entry.list === list && !this.removing.has(entry.number));
      const typed = card.querySelector("textarea").value.trim().toLowerCase();
      if (entries.length > ENTRIES_SHOWN)
        entries = entries.filter(({ phrase }) => phrase.toLowerCase().includes(typed));
      const [shown, hidden] = [entries.slice(-ENTRIES_SHOWN), entries.length - ENTRIES_SHOWN];
      drawIfChanged(card.querySelector("ul"), [shown, hidden], () => [
        ...shown.map((entry) => this.chip(entry)),
        hidden > 0 && el("li", { className: "hint" }, t("and {count} more: type below to find one", { count: hidden })),
      ]);
    }
  },

  chip(entry) {
    const remove = button(
      "quiet",
      singleClick(() => this.remove(entry)),
      "×",
    );
    remove.ariaLabel = t("Remove {phrase}", entry);
    const kind = entry.kind !== "phrase" && el("small", {}, KIND_NAMES[entry.kind]);
    return el("li", { className: "tag" }, kind, usersText(entry.phrase), remove);
  },

  remove({ number, phrase, list, kind }) {
    if (performance.now() - this.removedAt < 350) return; // a double tap, which phones report as two single ones
    this.removedAt = performance.now();
    this.removing.add(number);
    this.draw();
    const text = t("Removed “{phrase}” from “{list}”", { phrase, list: LIST_NAMES[list] });
    outbox.post({ request: ["DELETE", `phrases/${number}`], text });
    const restored = t("Put back “{phrase}”", { phrase });
    const undo = () =>
      outbox.post({
        request: ["POST", "phrases", { list, kind, phrases: [phrase] }],
        text: restored,
        onSaved: () => toast("", restored),
      });
    this.undoStack.push({ text, undo });
  },
};

// Add entries and say what that changed. Returns whether all were taken.
async function addToList(list, kind, values) {
  const changes = [];
  let failure;
  for (let start = 0; start < values.length && !failure; start += MAX_BATCH) {
    const body = { list, kind, phrases: values.slice(start, start + MAX_BATCH) };
    await api("POST", "phrases", body).then(
      (answer) => changes.push(...answer.changes),
      (error) => (failure = error),
    );
  }
  const named = (outcome) => {
    const found = changes.filter((change) => change.outcome === outcome);
    const names = found
      .slice(0, 5)
      .map(({ phrase }) => `“${excerpt(phrase)}”`)
      .join(t(", "));
    return found.length > 5 ? t("{names} and {count} more", { names, count: found.length - 5 }) : names;
  };
  const [added, moved, unchanged] = ["added", "moved", "unchanged"].map(named);
  const sentences = [
    added && t("Added to “{list}”: {names}.", { list: LIST_NAMES[list], names: added }),
    moved && t("Moved to “{list}” from another list: {names}.", { list: LIST_NAMES[list], names: moved }),
    unchanged && t("Already there: {names}.", { names: unchanged }),
    failure?.message,
  ];
  toast(failure ? "error" : "", sentences.filter(Boolean).join(" "));
  return !failure;
}

// Everything that came with one author, email, link or address, and what can be done about it.
async function showAuthor(field, value) {
  const title = el("span", {}, el("small", {}, FIELD_NAMES[field], " "), usersText(excerpt(value, 200)));
  const path = `authors?${query({ [field]: value })}`;
  const [summary, rows] = [hint("…"), el("ol", { className: "rows" })];
  const closing = (action) => async () => {
    byId("dialog").close();
    await action().catch(complain);
    refreshSoon();
  };
  const erase = async () => {
    if (!confirm(t("Erase every comment and lesson that came with “{value}”? This cannot be undone.", { value })))
      return;
    toast("", t("Erased. Comments: {comments}. Lessons: {lessons}.", await api("DELETE", path)));
    await currentView().open();
  };
  const actions = el(
    "div",
    { className: "actions" },
    field !== "url" &&
      button(
        "good",
        closing(() => addToList("allow", field, [value])),
        t("Trust"),
      ),
    button(
      "bad",
      closing(() => addToList("block", field, [value])),
      t("Ban"),
    ),
    button("quiet", closing(erase), t("Erase all…")),
  );
  const caution =
    ["author", "email"].includes(field) &&
    hint(t("Trust a name or an email only if your site checks that it is the writer's own."));
  showDialog(title, actions, caution, summary, rows);
  try {
    const { comments, lessons, total_comments: undecided, total_lessons: decided } = await api("GET", path);
    const states = { waiting: [t("waiting"), "review"], blocked: [t("blocked"), "bad"], passed: [t("passed"), "good"] };
    const row = ({ text, time }, name, tone) =>
      el(
        "li",
        {},
        el(
          "div",
          {},
          plainText(text),
          el("p", { className: "meta" }, el("span", { className: `tag ${tone}` }, usersText(name)), ago(time)),
        ),
      );
    fill(
      summary,
      t("Undecided: {undecided}. Decided: {decided}. Comments that passed are not kept.", { undecided, decided }),
    );
    fill(
      rows,
      ...comments.map((comment) => row(comment, ...states[comment.tray])),
      ...lessons.map((lesson) => row(lesson, lesson.label, toneOf(lesson.label))),
    );
  } catch (error) {
    fill(summary, error.message);
  }
}
