// Evaluated in the page. Each function returns null until it can do its work.
({
  words: (text) => text.replace(/\s+/g, " ").trim(),

  // find returns the first element with these words, or else one that begins
  // with them: in the open dialog, or in the smallest part of the page that holds near.
  find(selector, text, near) {
    if (document.readyState !== "complete") return null;
    const scope = document.querySelector("dialog[open]") ?? document.body;
    const shown = [...scope.querySelectorAll(selector)].filter((e) => e.checkVisibility() && !e.disabled);
    const name = (e) => this.words(e.ariaLabel ?? (e.querySelector(".label") ?? e).textContent);
    const same = shown.filter((e) => name(e) === text);
    const found = same.length ? same : shown.filter((e) => name(e).startsWith(text));
    const distance = (e) => (!e ? Infinity : this.words(e.textContent).includes(near) ? e.textContent.length : distance(e.parentElement));
    return (near ? found.filter((e) => distance(e) < Infinity).sort((a, b) => distance(a) - distance(b)) : found)[0];
  },

  point(text, near) {
    const element = this.find("a, button, summary, label", text, near);
    if (!element) return null;
    element.scrollIntoView({ block: "center", inline: "nearest" });
    const box = element.getClientRects()[0];
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (!element.contains(document.elementFromPoint(x, y))) return null;
    this.aim(element);
    return [x, y];
  },

  // aim has the next click do nothing unless it hits element, which a live page may move first.
  aim(element) {
    window.aiming?.abort();
    window.aiming = new AbortController();
    window.missed = true;
    addEventListener("click", (event) => {
      window.missed = !element.contains(event.target);
      if (!window.missed) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true, once: true, signal: window.aiming.signal });
  },

  missed() { return window.missed === true; },

  control(label) {
    const element = this.find("label, :is(input, textarea, select)[aria-label]", label, "");
    return element?.control ?? element;
  },

  select(label) {
    const control = this.control(label);
    if (!control) return null;
    control.focus();
    control.select();
    return true;
  },

  choose(label, text) {
    const control = this.control(label);
    const option = [...(control?.options ?? [])].find((o) => o.value === text || this.words(o.text) === text);
    if (!option) return null;
    option.selected = true;
    return control.dispatchEvent(new Event("change", { bubbles: true }));
  },

  value(label) { return this.control(label)?.value ?? null; },
  shows(text) { return (document.readyState === "complete" && this.words(document.body.innerText).includes(text)) || null; },
  lacks(text) { return (document.readyState === "complete" && !this.shows(text)) || null; },
  text(selector) { return document.querySelector(selector)?.innerText ?? null; },
  live() { return (document.readyState === "complete" && (!document.body.dataset.events || "connected" in document.body.dataset)) || null; },
})
