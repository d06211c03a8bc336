// @ts-check
// Lets a button copy the settings before it. Without scripts, the keyboard can still select them.

for (const block of document.querySelectorAll(".settings")) {
  const [text] = block.getElementsByTagName("textarea");
  const [button] = block.getElementsByTagName("button");
  button.addEventListener("click", () => {
    text.select();
    navigator.clipboard?.writeText(text.value).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Selected"),
    );
  });
  button.hidden = false;
}
