// Keeps a page up to date. It holds one stream, and none while it is hidden,
// since a browser allows a site only six connections over HTTP/1.1.
"use strict";

(() => {
  const swap = (target, how, text) => htmx.swap({ target, swap: how, text, sourceElement: document.body });
  const stale = new Set();
  let queue = Promise.resolve();

  async function redraw() {
    const regions = stale.size ? [...document.querySelectorAll([...stale].join())] : [];
    stale.clear();
    if (!regions.length) return;
    const address = location.href;
    // With the regions named, the server may leave out the rest.
    const ids = regions.map((region) => encodeURIComponent(region.id));
    const response = await fetch(address, { headers: ids.includes("main") ? {} : { "Parley-Refresh": ids.join() } });
    if (response.redirected) return location.reload();
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const region of regions) {
      const fresh = page.getElementById(region.id);
      if (fresh && region.isConnected && address === location.href) await swap(region, "innerMorph", fresh.innerHTML);
    }
  }

  // refresh draws the matching regions again. Those asked for during a fetch share the next one.
  parley.refresh = (selector) => {
    stale.add(selector);
    return (queue = queue.then(redraw).catch(() => {}));
  };

  if (!document.body.dataset.events) return;
  let stream, retry, lastID = "", failures = 0;

  function connect() {
    clearTimeout(retry);
    stream?.close();
    delete document.body.dataset.connected;
    if (document.hidden) return;
    const address = new URL(document.body.dataset.events, location);
    const topics = [...document.querySelectorAll("[data-live]")].flatMap((region) => region.dataset.live.split(" "));
    for (const topic of new Set(topics)) address.searchParams.append("topic", topic);
    if (lastID) address.searchParams.set("after", lastID);
    stream = new EventSource(address);
    stream.addEventListener("ready", async () => {
      failures = 0;
      document.body.classList.remove("offline");
      // Something may have changed before the stream opened.
      await parley.refresh("[data-live]");
      document.body.dataset.connected = "";
    });
    stream.addEventListener("changed", ({ data }) => parley.refresh(`[data-live~="${CSS.escape(data)}"]`));
    stream.addEventListener("swap", ({ data, lastEventId }) => {
      const { target, how, html } = JSON.parse(data);
      const element = document.querySelector(target);
      lastID = lastEventId || lastID;
      if (element) swap(element, how, html);
    });
    stream.addEventListener("reload", () => {
      stream.close();
      location.reload();
    });
    stream.onerror = () => {
      stream.close();
      document.body.classList.toggle("offline", ++failures > 2);
      retry = setTimeout(connect, Math.min(250 * 2 ** failures, 5000));
    };
  }

  document.addEventListener("visibilitychange", connect);
  setInterval(() => document.hidden || parley.refresh("[data-live~=tick]"), 3000);
  connect();
})();
