// The queue and the recent blocks: lists of comments that are each decided with one key.

const PAGE_SIZE = 10;
const MOST_SHOWN = 200;
const undoable = [];

class Tray {
  constructor(name, approve, reject) {
    const section = byId(`${name}-view`);
    const [list, empty, more] = [".comments", ".empty", ".more"].map((part) => section.querySelector(part));
    Object.assign(this, { name, approve, reject, list, empty, more, size: PAGE_SIZE, current: null });
    this.deciding = new Set(); // gone from the page, but not yet from the server's answers
    more.onclick = () => this.showMore();
  }

  open() {
    this.list.replaceChildren();
    this.size = PAGE_SIZE;
    return this.refresh();
  }

  // Cards on the page keep their places and new ones go below, so a key never lands on an unread comment.
  async refresh() {
    const { comments, total } = await api("GET", `${this.name}?limit=${this.size}`);
    const cards = new Map([...this.list.children].map((card) => [card.comment.number, card]));
    for (const comment of comments) {
      if (cards.has(comment.number)) this.fill(cards.get(comment.number), comment);
      else if (this.list.children.length < this.size && !this.deciding.has(comment.number)) {
        this.list.append(this.card(comment));
      }
    }
    this.empty.hidden = this.list.children.length > 0;
    this.more.hidden = total <= this.size || this.size >= MOST_SHOWN;
    if (!this.current?.isConnected) this.select(this.list.firstElementChild);
  }

  showMore() {
    this.size = Math.min(this.size + PAGE_SIZE, MOST_SHOWN);
    inTurn(() => this.refresh());
  }

  card(comment) {
    const card = el("li", { className: "card comment", onclick: () => card.isConnected && this.select(card) });
    const button = (className, name, key, decision) =>
      el("button", { className, onclick: (event) => event.detail < 2 && this.decide(card, decision) }, ...keyed(name, key));
    const { bad_labels: bad } = state.status;
    const rejections =
      bad.length > 1
        ? bad.map((label, i) => button("bad", usersText(label), i + 1, { action: "block", label }))
        : [button("bad", this.reject.name, "r", { action: "block" })];
    const approval = button("good", this.approve.name, "a", { action: "pass" });
    card.append(el("p"), el("p"), el("div", { className: "actions" }, approval, ...rejections));
    this.fill(card, comment);
    return card;
  }

  fill(card, comment) {
    const { text, explanation, tray, id, time } = comment;
    const shown = JSON.stringify([explanation, ago(time)]);
    if (card.shown === shown) return; // redrawing would drop the moderator's text selection
    const origin = tray === "past" ? ["past comment"] : [usersText(`#${id}`), ` · ${ago(time)}`];
    const listed = explanation.phrases.length > 0 && usersText(explanation.verdict.reason);
    card.children[0].replaceWith(markedText(text, explanation));
    card.children[1].replaceWith(
      el("p", { className: "meta" }, riskGauge(explanation.verdict), el("span", {}, ...origin), listed),
    );
    Object.assign(card, { comment, shown });
  }

  select(card, scroll = false) {
    if (!card) return;
    this.current?.removeAttribute("aria-current");
    this.current = card;
    card.setAttribute("aria-current", "true");
    if (scroll) card.scrollIntoView({ block: "nearest" });
  }

  decide(card, decision) {
    if (!card?.isConnected) return;
    const { number, text } = card.comment;
    if (card === this.current) this.select(card.nextElementSibling ?? card.previousElementSibling);
    card.remove();
    this.deciding.add(number);
    inTurn(async () => {
      try {
        await api("POST", `queue/${number}/decision`, decision);
      } catch (error) {
        if (error.status !== 404) this.putBack(card);
        throw error;
      } finally {
        this.deciding.delete(number);
      }
      undoable.push({ tray: this, card });
      const { done } = decision.action === "pass" ? this.approve : this.reject;
      const button = el("button", { onclick: undo }, ...keyed("Undo", "u"));
      toast("", el("span", {}, `${done}: `, usersText(start(text))), button);
      if (this.deciding.size === 0) await Promise.all([refreshStatus(), this.refresh()]);
    });
  }

  putBack(card) {
    this.list.prepend(card);
    this.empty.hidden = true;
    this.select(card, true);
  }

  press(key) {
    const label = state.status.bad_labels[key - 1];
    if (key === "a") this.decide(this.current, { action: "pass" });
    else if (key === "r") this.decide(this.current, { action: "block" });
    else if (label !== undefined && state.status.bad_labels.length > 1) {
      this.decide(this.current, { action: "block", label });
    } else if (key === "u") undo();
    else if (key === "k" || key === "arrowup") this.select(this.current?.previousElementSibling, true);
    else if (key === "j" || key === "arrowdown") {
      this.select(this.current?.nextElementSibling, true);
      if (!this.current?.nextElementSibling && !this.more.hidden) this.showMore();
    } else return false;
    return true;
  }
}

function start(text) {
  const characters = Array.from(text.slice(0, 100));
  return characters.length > 40 ? `${characters.slice(0, 40).join("")}…` : text;
}

function undo() {
  inTurn(async () => {
    const last = undoable.pop();
    if (!last) return toast("", "Nothing to undo.");
    const { tray, card } = last;
    try {
      await api("DELETE", `queue/${card.comment.number}/decision`);
    } catch (error) {
      if (error.status !== 404) undoable.push(last);
      throw error;
    }
    tray.putBack(card);
    toast("", el("span", {}, "Undone: ", usersText(start(card.comment.text))));
    await Promise.all([refreshStatus(), tray.refresh()]);
  });
}
