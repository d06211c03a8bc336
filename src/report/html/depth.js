// @ts-check
// Shows the chart of the root that is chosen, and the figures of the menu, with panics or without.

/** @param {HTMLElement} section */
function connect(section) {
  const [root] = section.getElementsByTagName("select");
  const [panics] = section.getElementsByTagName("input");
  /** @type {NodeListOf<HTMLElement>} */
  const panels = section.querySelectorAll(".root");
  section.addEventListener("change", () => {
    for (const option of root.options) option.text = option.dataset[String(panics.checked)] ?? "";
    for (const panel of panels) {
      const { dataset } = panel;
      panel.hidden = dataset.root !== String(root.selectedIndex) || dataset.panics !== String(panics.checked);
    }
  });
  section.classList.add("live");
}

for (const section of document.querySelectorAll("section")) {
  if (section.classList.contains("depth")) connect(section);
}
