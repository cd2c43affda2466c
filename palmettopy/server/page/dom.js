// Helpers that create and update DOM elements.

export const getElement = (id) => document.getElementById(id);

// Strings become text nodes, so user text is never parsed as HTML. Falsy children are skipped.
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const createElement = (tag, properties = {}, ...children) =>
  setChildren(Object.assign(document.createElement(tag), properties), children);

export const createBold = (...children) => createElement("b", {}, children);
export const createButton = (label, onclick, properties = {}) =>
  createElement("button", { type: "button", onclick, ...properties }, label);

// <bdi> keeps a right-to-left word from reordering its neighbors.
export const createWord = (word) => createElement("bdi", {}, word);

export const createColumnHeader = (label) => createElement("th", { scope: "col" }, label);

// The narrow layout has no header row, so each cell repeats its column name.
export const createLabeledCell = (label, ...children) =>
  createElement("td", {}, createElement("span", { className: "label" }, label), children);

export function renderSelect(select, values, selectedValue) {
  setChildren(
    select,
    values.map((value) => new Option(value, value, false, value === selectedValue)),
  );
}

// Renders a row of checkboxes or radio buttons. Existing inputs are updated in place, because replacing one would
// lose the focus and any click in progress.
export function renderChips(container, chips) {
  chips.forEach(({ label, title = "", ...inputProperties }, index) => {
    const chip =
      container.children[index] ?? container.appendChild(createElement("label", {}, createElement("input"), label));
    Object.assign(chip.firstChild, inputProperties);
    chip.lastChild.data = label;
    chip.title = title;
  });
  while (container.children.length > chips.length) container.lastChild.remove();
}

// Calls `render`. If that removes or hides the focused button of `container`, focuses the one now at its index.
export function preserveFocus(container, render) {
  const focused = document.activeElement;
  if (!focused.matches("button") || !container.contains(focused)) return render();
  const getButtons = () => [...container.querySelectorAll("button:not([hidden])")];
  const index = getButtons().indexOf(focused);
  render();
  if (focused.checkVisibility()) return;
  const buttons = getButtons();
  (buttons[index] ?? buttons.at(-1))?.focus({ preventScroll: true });
}

export const isFocusLost = () => document.activeElement === document.body || !document.activeElement.checkVisibility();
