"use strict";

// A decided card gives way to the next, which the second half of a double click must not decide too.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".wait button")) event.preventDefault();
}, true);

document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".choice > details")) target.querySelector(".form").scrollIntoView({ block: "nearest" });
}, true);
