// All that the filter was taught: searching it, relabelling and forgetting.

const LESSONS_SHOWN = 50;

const lessonsView = {
  read: latestOnly(),

  open() {
    const chosen = byId("lessons-label").value;
    const options = Object.keys(state.status.labels).map((label) =>
      el("option", { value: label, selected: label === chosen }, excerpt(label)),
    );
    fill(byId("lessons-label"), el("option", { value: "" }, t("All labels")), ...options);
    return this.show(0);
  },

  async show(offset) {
    const [search, label] = [byId("lessons-search").value.trim(), byId("lessons-label").value];
    const answer = await this.read("GET", `lessons?${query({ search, label, offset, limit: LESSONS_SHOWN })}`);
    if (!answer) return;
    const { lessons, total } = answer;
    this.offset = offset;
    byId("lessons-summary").textContent =
      search || label ? t("{total} found", { total }) : t("{total} in all, newest first", { total });
    fill(byId("lessons"), ...lessons.map((lesson) => this.row(lesson)));
    const goTo = (to) => this.show(to).then(() => scrollTo(0, 0), complain);
    fill(byId("lessons-pager"), ...pagerButtons(offset, LESSONS_SHOWN, total, goTo));
  },

  row(lesson) {
    const { id, text, time, by, fields } = lesson;
    const path = `lessons/?${query({ id })}`;
    const forget = async () => {
      if (!confirm(`${t("Forget this lesson and erase its text?")}\n\n${excerpt(text)}`)) return;
      await api("DELETE", path);
      toast("", t("Forgotten."));
      refreshSoon();
      await this.show(this.offset);
    };
    const meta = el(
      "p",
      { className: "meta" },
      el("span", {}, usersText(excerpt(id)), ` · ${ago(time)}`),
      by && el("span", {}, t("by {name}", { name: by })),
    );
    const actions = el(
      "div",
      { className: "actions" },
      this.labelMenu(lesson, path),
      button("quiet", () => forget().catch(complain), t("Forget")),
    );
    return el("li", {}, el("div", { className: "body" }, fieldChips(fields), plainText(text), meta), actions);
  },

  labelMenu({ label }, path) {
    const { good_labels: good, bad_labels: bad, job } = state.status;
    const labels = [...new Set([...(job === "labelling" ? taughtLabels() : [...good, ...bad]), label])];
    const options = labels.map((name) => el("option", { selected: name === label }, String(name)));
    const menu = el("select", { className: toneOf(label), ariaLabel: t("Label") }, ...options);
    const showLabel = () => Object.assign(menu, { className: toneOf(label), selectedIndex: labels.indexOf(label) });
    menu.onchange = () => {
      const chosen = labels[menu.selectedIndex];
      const text = t("Relabelled as “{label}”.", { label: String(chosen) });
      const onSaved = ({ site }) => {
        const news = {
          told: t("The site will hear of it."),
          edited: t(
            "The site is not told: its comment has been edited or deleted since, and this lesson has the old words.",
          ),
        };
        label = chosen;
        showLabel();
        toast(site === "edited" ? "error" : "", `${text} ${news[site] ?? ""}`.trim());
      };
      const onRefused = (error) => {
        showLabel();
        complain(error);
      };
      outbox.post({ request: ["PATCH", path, { label: chosen }], text, onSaved, onRefused });
    };
    return menu;
  },
};

byId("lessons-search").oninput = debounced(() => lessonsView.show(0).catch(complain));
byId("lessons-label").onchange = () => lessonsView.show(0).catch(complain);
