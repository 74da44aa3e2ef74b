// The waiting page goes on by itself, once, when its request no longer waits.
"use strict";

(async () => {
  const { state } = document.querySelector("[data-state]").dataset;
  const waits = (response) => response.status === 204 || response.status >= 500;
  do await new Promise((resolve) => setTimeout(resolve, 1000));
  while (await fetch(state).then(waits, () => true));
  location.reload();
})();
