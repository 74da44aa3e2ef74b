// What every page does: forms, confirmation, toasts, copying and times.
"use strict";

const parley = {
  toast(text, tone = "good") {
    const toast = Object.assign(document.createElement("div"), { className: `toast ${tone}`, textContent: text });
    toast.addEventListener("click", () => toast.remove());
    document.getElementById("toasts").replaceChildren(toast);
    setTimeout(() => toast.remove(), tone === "bad" ? 15000 : 5000);
  },
};

(() => {
  const on = (name, handle) => document.addEventListener(name, handle);
  const slot = (source) => source.closest("form")?.querySelector(".form-error");

  function refuse(source, message) {
    const place = slot(source);
    if (!place) return parley.toast(message, "bad");
    // A switch that saves by itself goes back to what is in force.
    if (source.getAttribute("hx-trigger") === "change") source.closest("form").reset();
    place.textContent = message;
    place.scrollIntoView({ block: "nearest" });
  }

  // finish follows web.Done: it stays on the page if it can, so that the place and other forms are kept.
  async function finish(source, path, notice) {
    if (new URL(path, location).href !== location.href.split("#")[0]) {
      if (notice) sessionStorage.setItem("notice", notice);
      return location.assign(path);
    }
    const form = source.closest("form");
    await parley.refresh("#main, [data-live]");
    form?.reset();
    form?.closest("details")?.removeAttribute("open");
    if (notice) parley.toast(notice);
  }

  on("htmx:before:request", ({ target }) => slot(target)?.replaceChildren());

  on("htmx:after:request", (event) => {
    const { request, response, text, sourceElement } = event.detail.ctx;
    const header = (name) => response.headers.get(name) ?? "";
    if (header("Parley-Done")) {
      event.preventDefault();
      finish(sourceElement, header("Parley-Done"), decodeURIComponent(header("Parley-Notice")));
    } else if (response.status >= 400 && response.status !== 422) {
      event.preventDefault();
      const plain = header("Content-Type").startsWith("text/plain");
      refuse(sourceElement, plain ? text : `The request failed with status ${response.status}. Try again.`);
    } else if (response.status === 200 && request.method === "POST") {
      if ("reset" in sourceElement.dataset) sourceElement.reset();
      parley.refresh("[data-live]");
    }
  });

  on("htmx:error", ({ detail: { ctx } }) => {
    if (ctx && !ctx.response) refuse(ctx.sourceElement, "Parley did not answer. Check that it is running, and try again.");
  });

  // A card or row that is dealt with gives way to the next, which the second half of a double click must not hit.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
  }, true);

  // A question is asked before htmx hears of the submission, which is then repeated.
  let confirmed = false;
  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (!question || confirmed) return;
    event.preventDefault();
    event.stopPropagation();
    const dialog = document.getElementById("confirm");
    const yes = dialog.querySelector("[value=yes]");
    dialog.querySelector("p").textContent = question;
    yes.textContent = submitter?.textContent ?? "Confirm";
    yes.classList.toggle("danger", submitter?.classList.contains("danger") ?? false);
    // A refresh may have given the form another meaning while the question stood.
    const meaning = () => `${form.getAttribute("action")} ${new URLSearchParams(new FormData(form))}`;
    const asked = meaning();
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue !== "yes") return;
      if (!form.isConnected || meaning() !== asked) return parley.toast("The page changed meanwhile, so nothing was done. Try again.", "bad");
      confirmed = true;
      try { form.requestSubmit(submitter); } finally { confirmed = false; }
    };
    dialog.showModal();
  }, true);

  async function copy(button) {
    const block = button.previousElementSibling;
    const original = (node) => node.className === "unseen" ? String.fromCodePoint(parseInt(node.textContent.slice(2), 16)) : node.textContent;
    try {
      await navigator.clipboard.writeText([...block.childNodes].map(original).join(""));
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    } catch {
      getSelection().selectAllChildren(block);
      parley.toast("The browser refused to copy. The text is selected: copy it by hand.", "bad");
    }
  }

  on("click", ({ target }) => {
    if (target.matches("[data-copy]")) copy(target);
    if (target.matches("[data-menu]")) target.ariaExpanded = target.ariaExpanded !== "true";
  });

  const relative = new Intl.RelativeTimeFormat("en", { numeric: "always" });
  const clock = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });
  const full = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });
  const units = [["year", 365 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];

  function distance(date) {
    const seconds = (date - Date.now()) / 1000;
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    if (unit) return relative.format(Math.round(seconds / size), unit);
    return seconds > 5 ? "in under a minute" : "just now";
  }

  function showTimes() {
    for (const time of document.querySelectorAll("time[datetime]")) {
      const date = new Date(time.dateTime);
      const text = "relative" in time.dataset ? distance(date) : clock.format(date);
      if (time.textContent === text) continue;
      time.textContent = text;
      time.title = full.format(date);
    }
  }

  on("htmx:after:settle", showTimes);
  setInterval(showTimes, 20000);
  showTimes();

  const seen = new WeakSet();
  on("htmx:after:settle", () => {
    for (const secret of document.querySelectorAll("[data-secret]")) {
      if (!seen.has(secret)) secret.scrollIntoView({ block: "nearest" });
      seen.add(secret);
    }
  });

  // The Back button must not bring a secret back.
  addEventListener("pagehide", () => document.querySelectorAll("[data-secret]").forEach((secret) => secret.remove()));

  const notice = sessionStorage.getItem("notice");
  sessionStorage.removeItem("notice");
  if (notice) parley.toast(notice);
})();
