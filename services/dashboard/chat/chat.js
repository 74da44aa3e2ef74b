// The chat page: sending, searching, and staying at the end of the conversation.
"use strict";

(() => {
  const byID = (id) => document.getElementById(id);
  const [transcript, form, message] = ["transcript", "send", "message"].map(byID);

  function readdress(change) {
    const address = new URL(location);
    change(address);
    history.replaceState(history.state, "", address);
  }

  byID("picker")?.addEventListener("change", ({ currentTarget }) => currentTarget.submit());

  byID("search").addEventListener("input", ({ target }) => {
    readdress(({ searchParams }) => {
      searchParams.set("q", target.value);
      searchParams.delete("page");
    });
    parley.refresh("#threads");
  });

  // What arrives scrolls into view, unless the person has scrolled up to read.
  let following = true, top = 0;
  const follow = () => following && (top = transcript.scrollTop = transcript.scrollHeight - transcript.clientHeight);
  transcript.addEventListener("scroll", () => {
    const atEnd = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 40;
    following = atEnd || (following && transcript.scrollTop >= top);
    top = transcript.scrollTop;
  });
  new MutationObserver(follow).observe(transcript, { childList: true, subtree: true, characterData: true });
  new ResizeObserver(follow).observe(transcript);
  follow();

  if (!form) return;
  const touch = matchMedia("(pointer: coarse)").matches;
  const submit = () => message.value.trim() && form.requestSubmit();
  const draft = () => `draft ${location.pathname}`;
  const keepDraft = () => message.value ? sessionStorage.setItem(draft(), message.value) : sessionStorage.removeItem(draft());
  message.value ||= sessionStorage.getItem(draft()) ?? "";
  message.addEventListener("input", keepDraft);
  if (!touch) message.focus();

  // sent is the message that is on its way, and queued says that Enter was pressed for another meanwhile.
  let sent = "", queued = false;

  // A phone has no Shift+Enter, so there Enter makes a new line.
  message.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || touch) return;
    event.preventDefault();
    if (sent) queued = message.value.trim() !== sent.trim();
    else submit();
  });

  form.addEventListener("htmx:before:request", () => (sent = message.value));
  form.addEventListener("htmx:finally:request", () => {
    if (queued) setTimeout(submit);
    [sent, queued] = ["", false];
  });
  form.addEventListener("htmx:after:request", ({ detail }) => {
    const thread = detail.ctx.response.headers.get("Parley-Thread");
    if (!thread) return;
    // What was typed while the message travelled stays.
    if (message.value.startsWith(sent)) message.value = message.value.slice(sent.length).trimStart();
    form.elements.nonce.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    sessionStorage.removeItem(draft());
    readdress((address) => {
      address.pathname = thread;
      address.searchParams.delete("agent");
    });
    keepDraft();
    following = true;
    follow();
    parley.refresh("[data-live]");
  });
})();
