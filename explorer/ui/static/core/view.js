// What the view knows, and the loop that keeps it current. Parts say what they `need` and what they `watch`.
// One question is in flight at a time, and the next is chosen only then, so held keys cannot build a backlog.
// The frames beside the cursor are fetched early, so a step is painted at once and Python follows.

const QUIET_MS = 130;
const SLOW_MS = 600;
const SILENT_MS = 5000;
const MOST_FRAMES_KEPT = 48;
const MOST_STEPS_AHEAD = 2000;

const AT_FIRST = { tab: "numbers", rings: 1, filter: null, verdict: null, node: null, playing: false, notice: null };

// A page in the background is never painted, so that is waited for only so long.
const painted = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve, 1));
    setTimeout(resolve, QUIET_MS);
  });

export class View {
  /** @type {Record<string, any>} */ state = { ...AT_FIRST };
  /** @type {Frame} */ frame = null;
  /** @type {OutlineData} */ outline = null;
  /** @type {KnownAnswers} */ data = {};

  #watchers = [];
  #needs = [];
  #commands = [];
  #settling = null;
  #onceSettled = null;
  /** @type {Map<number, Frame>} */ #frames = new Map();
  #stride = 1;
  #painting = null;
  #target = null;
  #goal = null;
  #isMovePlayed = false;
  #isStale = true;
  #isRunning = false;
  #isClosed = false;
  #lastMove = 0;
  #wakeUp = 0;

  constructor(kind, /** @type {Channel} */ channel, root) {
    this.kind = kind;
    this.channel = channel;
    this.root = root;
    this.isLive = kind !== "report";
  }

  // `position` is where to open, if not at the cursor.
  start(position = null) {
    this.#target = position;
    this.channel.onnews = (news, isMine) => {
      if (news.warning) this.notify(news.warning, "bad");
      if (news.frame) this.#show(news.frame);
      const known = isMine && news.answer?.stamp ? news.answer.stamp : this.frame?.stamp;
      if (news.isStale || (news.stamp && news.stamp !== known)) this.#isStale = true;
      if (!isMine) this.#run();
    };
    this.channel.onlost = (cause) => this.set({ lost: cause, playing: false });
    this.set({});
  }

  close() {
    this.#isClosed = true;
    this.channel.close();
  }

  set(changes) {
    if ("rings" in changes) {
      this.#isStale = true;
      this.#frames.clear();
    }
    // A node is seen as it was before a step only for as long as it is the one that was clicked in Before.
    if ("node" in changes) this.state.beforeStep = null;
    Object.assign(this.state, changes);
    this.#draw();
    this.#run();
  }

  // For another model: nothing that was chosen, typed or said about the last one stays.
  startAfresh() {
    for (const known of [this.state, this.data]) for (const key of Object.keys(known)) delete known[key];
    for (const need of this.#needs) need.asked = null;
    this.set(AT_FIRST);
  }

  // Another match of the same step takes the place of the one in view.
  showStep(/** @type {StepData} */ step) {
    this.frame = { ...this.frame, step };
    this.set({});
  }

  notify(text, tone = "good") {
    this.set({ notice: { text, tone } });
  }

  // Calls `draw` whenever one of the things that `sources` lists has changed.
  watch(sources, draw) {
    this.#watchers.push({ sources, draw, seen: null });
  }

  // Builds a part that, after a move, is redrawn only once the diagrams are on the screen.
  secondary(build) {
    const first = this.#watchers.length;
    const part = build(this);
    for (const watcher of this.#watchers.slice(first)) watcher.isSecondary = true;
    return part;
  }

  // Keeps `data[name]` the answer to `question()`. Needs that can wait are met once stepping pauses, and the longer
  // they took last time, the longer that pause has to be.
  need(name, question, { canWait = false, furtherMs = 0 } = {}) {
    this.#needs.push({ name, question, canWait, furtherMs, asked: null, notBefore: 0, cost: 0 });
  }

  // Whether `data[name]` answers the question as it is now.
  has(name) {
    const need = this.#needs.find((each) => each.name === name);
    return need.asked === JSON.stringify(need.question());
  }

  /** Resolves to the answer, or to nothing after showing the error. @type {Asker} */
  command(question) {
    if (this.#settling) return this.#settling.then(() => this.command(question));
    return new Promise((resolve) => {
      this.#commands.push(async () => resolve(await this.#ask(question)));
      this.#run();
    });
  }

  // For a question about the graph that the user means: `question()` is asked once the moves and commands so far have
  // taken effect, and later ones wait for the answer.
  /** @type {LateAsker} */
  settledCommand(question) {
    if (this.#settling) return this.#settling.then(() => this.settledCommand(question));
    this.pause();
    this.#settling = new Promise((resolve) => {
      this.#onceSettled = async () => {
        const answer = await this.#ask(question());
        this.#settling = this.#onceSettled = null;
        resolve(answer);
      };
    });
    this.#run();
    return this.#settling;
  }

  // Stops Play at the step that is shown, even if the next has been asked for.
  pause() {
    const isUnderWay = this.#isMovePlayed && this.isMoving;
    this.set({ playing: false });
    if (isUnderWay) this.move(() => this.frame.position);
  }

  // `goal(outline, from)` gives a position, or undefined while too little of the timeline is known to tell.
  move(goal, { isPlayed = false } = {}) {
    this.#isMovePlayed = isPlayed;
    if (this.#settling) this.#settling.then(() => this.move(goal));
    else this.#pursue(goal);
  }

  #pursue(goal) {
    if (!this.outline) return;
    this.#lastMove = performance.now();
    const from = this.#target ?? this.frame.position;
    const to = goal(this.outline, from);
    this.#goal = to === undefined ? goal : null;
    this.#target = to ?? this.#target;
    this.#stride = to < from ? -1 : 1;
    const kept = to !== from && this.#frames.get(to);
    if (kept) this.#show({ ...kept, stamp: null });
    this.set({ verdict: null });
  }

  get isMoving() {
    return this.#target !== null || this.#goal !== null;
  }

  // A redrawn control takes over the focus of the one that it replaces, so that keys keep working.
  keepingFocus(redraw) {
    const shadow = this.root.getRootNode();
    const focused = shadow.activeElement;
    redraw();
    if (!focused) return;
    if (focused.isConnected && !focused.disabled && !focused.closest("[hidden]")) {
      // A control that was only moved has lost the focus too.
      if (this.root.contains(focused) && !this.root.contains(shadow.activeElement)) focused.focus({ preventScroll: true });
      return;
    }
    const { key } = focused.dataset;
    const heir = key && [...this.root.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    heir?.focus?.({ preventScroll: true });
    if (!heir || shadow.activeElement !== heir) this.root.focus({ preventScroll: true });
  }

  #draw() {
    this.keepingFocus(() => {
      for (const watcher of this.#watchers) {
        if (watcher.isSecondary && this.#painting) continue;
        const now = watcher.sources();
        if (watcher.seen?.every((source, index) => source === now[index])) continue;
        watcher.seen = now;
        watcher.draw();
      }
    });
  }

  #show(frame) {
    if (frame.stamp !== this.frame?.stamp) this.state.verdict = null;
    if (frame.outline !== undefined) this.#adopt(frame.outline);
    else if (frame.position !== this.frame.position) {
      this.#painting ??= painted().then(() => {
        this.#painting = null;
        this.#draw();
      });
    }
    this.frame = frame;
    this.root.dataset.position = frame.position;
    this.#draw();
  }

  #adopt(outline) {
    if (outline?.version !== this.outline?.version) this.#frames.clear();
    this.outline = outline;
  }

  #keep(/** @type {Frame} */ { position, nodes, step, picture, lacking, transposes }) {
    this.#frames.delete(position);
    this.#frames.set(position, { position, nodes, step, picture, lacking, transposes });
    if (this.#frames.size > MOST_FRAMES_KEPT) this.#frames.delete(this.#frames.keys().next().value);
  }

  /** @type {Asker} */
  async #ask(question) {
    const slow = setTimeout(() => this.set({ isWaiting: true }), SLOW_MS);
    const silent = setTimeout(() => this.set({ isSilent: true }), SILENT_MS);
    try {
      return await this.channel.ask(question);
    } catch (error) {
      if (!this.state.lost) this.set({ playing: false, notice: { text: error.message, tone: "bad" } });
    } finally {
      clearTimeout(slow);
      clearTimeout(silent);
      if (this.state.isWaiting) this.set({ isWaiting: false, isSilent: false });
    }
  }

  async #run() {
    if (this.#isRunning) return;
    this.#isRunning = true;
    try {
      while (!this.#isClosed && !this.state.lost) {
        await this.#painting;
        const job = this.#nextJob();
        if (!job) break;
        await job();
      }
    } finally {
      this.#isRunning = false;
    }
  }

  #nextJob() {
    if (this.#isStale || this.#target !== null) return () => this.#fetchFrame();
    if (this.#commands.length) return this.#commands.shift();
    const { outline, frame } = this;
    if (outline && this.#goal) return () => this.#workAhead(true);
    if (this.#onceSettled) return this.#onceSettled;
    if (!outline) return null;
    const now = performance.now();
    const quietAt = this.#lastMove + QUIET_MS;
    const dueAt = (need) => Math.max(need.notBefore, need.canWait ? quietAt + need.furtherMs + 2 * need.cost : 0);
    const open = this.#needs.filter((need) => need.question() && !this.has(need.name));
    const due = open.filter((need) => dueAt(need) <= now);
    const hasWork = !outline.isFinal && outline.steps - frame.position < MOST_STEPS_AHEAD;
    const urgent = due.find((need) => !need.canWait);
    if (urgent) return () => this.#meet(urgent);
    const beside = frame.position + this.#stride;
    const isMissing = this.isLive && beside > 0 && beside <= outline.steps && !this.#frames.has(beside);
    if (isMissing && (!hasWork || frame.position > 0)) return () => this.#fetchPreview(beside);
    if (hasWork && quietAt <= now && (frame.position === 0 || !due.length)) return () => this.#workAhead(false);
    if (due.length) return () => this.#meet(due.reduce((a, b) => (b.notBefore < a.notBefore ? b : a)));
    const wakeAt = Math.min(...open.map(dueAt), hasWork ? quietAt : Infinity);
    clearTimeout(this.#wakeUp);
    if (wakeAt < Infinity) this.#wakeUp = setTimeout(() => this.#run(), wakeAt - now + 1);
    return null;
  }

  async #fetchFrame() {
    const to = this.#target;
    this.#isStale = false;
    const { rings } = this.state;
    const kept = this.#frames.get(to);
    const answer = await this.#ask({ ask: "frame", to, rings, known: this.outline?.version, hasStep: Boolean(kept) });
    const isLatest = this.#target === to || this.#target === null;
    if (isLatest) this.#target = null;
    if (!answer) {
      this.#isStale = false; // Asking again at once would fail again.
      return;
    }
    const frame = { ...kept, ...answer };
    if (isLatest || this.frame.position !== this.#target) this.#show(frame);
    else if (frame.outline) this.#adopt(frame.outline);
    if (rings === this.state.rings) this.#keep(frame);
  }

  // A preview that fails is passed over in silence. The error shows if the user goes there.
  async #fetchPreview(position) {
    const { rings } = this.state;
    const frame = await this.channel.ask({ ask: "preview", position, rings }).catch(() => null);
    if (frame?.again !== undefined || rings !== this.state.rings) return;
    if (frame?.version === this.outline?.version) this.#keep(frame);
    else this.#frames.set(position, null);
  }

  async #workAhead(isAwaited) {
    this.#adopt((await this.#ask({ ask: "work", isAwaited })) ?? { ...this.outline, isFinal: true });
    if (this.#goal) this.#pursue(this.#goal);
    this.#draw();
  }

  // An answer may say `again`, the milliseconds after which it is worth asking for the rest.
  async #meet(need) {
    const question = need.question();
    const began = performance.now();
    const answer = await this.#ask(question);
    need.cost = Math.min(performance.now() - began, SLOW_MS);
    if (answer?.again !== undefined) need.notBefore = performance.now() + answer.again;
    else {
      need.asked = JSON.stringify(question);
      this.data[need.name] = answer ?? null;
    }
    this.#draw();
  }
}
