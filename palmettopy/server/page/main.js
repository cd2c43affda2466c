// The entry point: attaches the event handlers and starts the page.

import { server } from "./api.js";
import { actions, ensureConnected, followLink, renderState, updatePage } from "./controller.js";
import { withErrorDisplay, withUpdate, withUpdateAndScroll } from "./controller.js";
import { getElement } from "./dom.js";
import { copyLink, createDownloadHandler, fetchGroupsCsv, fetchScoresCsv } from "./export.js";
import { loadFieldValues, readField, renderForm } from "./form.js";
import { isIncomingLink, updateAddressBar } from "./links.js";
import { addModel, loadExample, openFiles, removeModel, setModelText } from "./models.js";
import { renderPanel } from "./panel.js";
import { endJob, expireResult } from "./scoring.js";
import { hasText, restoreState, state } from "./state.js";
import { redoStep, undoStep } from "./undo.js";

const RECONNECT_INTERVAL_MS = 2000;

const form = getElement("form");
const textArea = getElement("text");
const fileInput = getElement("file");

const submitForm = withUpdateAndScroll(() => {
  expireResult();
  if (!Object.values(state.models).some(hasText))
    throw new Error("There are no topics yet. Type some, open a file, or try the example.");
});
form.onsubmit = (event) => {
  event.preventDefault();
  submitForm();
};
form.onkeydown = ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) submitForm();
};

let wasAllTextSelected = false;
textArea.onbeforeinput = () => {
  wasAllTextSelected = textArea.selectionStart === 0 && textArea.selectionEnd >= textArea.value.trimEnd().length;
};
form.oninput = ({ target }) => {
  if (target === textArea) setModelText(textArea.value, wasAllTextSelected);
  else readField(target);
  renderState();
};
// Incomplete topics would only cause errors, so the text is scored on submit. All other fields take effect on change.
form.onchange = ({ target }) => {
  if (target === textArea) updateAddressBar();
  else if (target !== fileInput) withErrorDisplay(updatePage)();
};

const withTextFocus = (changeState) =>
  withUpdate(() => {
    changeState();
    textArea.focus();
  });
getElement("add").onclick = withTextFocus(addModel);
getElement("remove").onclick = withTextFocus(removeModel);
getElement("example").onclick = withUpdateAndScroll(loadExample);
getElement("undo").onclick = withUpdate(undoStep);
getElement("redo").onclick = withUpdate(redoStep);
getElement("cancel").onclick = () => endJob("Cancelled.");
getElement("order").onchange = ({ target }) => actions.setView({ order: target.value });
getElement("sort-measure").onchange = ({ target }) => actions.setView({ by: target.value });
getElement("lead-measure").onchange = ({ target }) => actions.setView({ leadMeasure: target.value });
getElement("group-measure").onchange = ({ target }) => actions.setView({ groupMeasure: target.value });
getElement("csv").onclick = createDownloadHandler("coherence.csv", () => fetchScoresCsv("topics-csv"));
getElement("models-csv").onclick = createDownloadHandler("models.csv", () => fetchScoresCsv("csv"));
getElement("groups-csv").onclick = createDownloadHandler("groups.csv", fetchGroupsCsv);
getElement("fields").ontoggle = withErrorDisplay(({ target }) => target.open && loadFieldValues());
getElement("copy-link").onclick = withErrorDisplay(copyLink);

const handleFiles = withUpdateAndScroll(async (files) => {
  await ensureConnected();
  await openFiles(files);
});
getElement("open").onclick = () => fileInput.click();
fileInput.onchange = () => {
  if (fileInput.files.length) handleFiles([...fileInput.files]);
  fileInput.value = "";
};
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  textArea.classList.add("drop-target");
};
document.ondragleave = () => textArea.classList.remove("drop-target");
document.ondrop = (event) => {
  textArea.classList.remove("drop-target");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  handleFiles([...event.dataTransfer.files]);
};

// The second click of a double click would add two models, or hit the panel that the first click opened.
function ignoreSecondClick(event) {
  const { detail: clickCount, target } = event;
  if (clickCount < 2 || !target.closest("button, dialog, tbody") || target.closest("[data-repeatable]")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreSecondClick, true);
addEventListener("popstate", () => renderPanel(actions));
addEventListener("hashchange", () => (isIncomingLink() ? followLink() : updateAddressBar()));

async function startPage() {
  const isRestored = restoreState();
  renderForm();
  await withErrorDisplay(ensureConnected)();
  while (!server.guide) {
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_INTERVAL_MS));
    // The first error is still displayed.
    await ensureConnected().catch(() => {});
  }
  // After a reload, the saved state can be newer than the fragment.
  if (isIncomingLink() || (location.hash && !isRestored)) followLink();
  else withErrorDisplay(updatePage)();
}

startPage();
