"use strict";

document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".choice > details")) target.querySelector(".form").scrollIntoView({ block: "nearest" });
}, true);
